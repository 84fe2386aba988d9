#include "base/array.h"
#include "symbols/prototype.h"
#include "tests/unit_support/run_tests.h"

struct spelling {
    const char *before, *after; /* The name goes between them. */
    enum value_kind kind;
    size_t size;
};

#define SPELLED(type, kind)                                                                        \
    {                                                                                              \
#type " ", "", kind, sizeof(type)                                                          \
    }

/* The compiler gives the sizes. */
static const struct spelling SPELLINGS[] = {
    SPELLED(unsigned, VALUE_UNSIGNED),
    SPELLED(long int const signed long, VALUE_SIGNED),
    SPELLED(short unsigned int, VALUE_UNSIGNED),
    SPELLED(signed char, VALUE_SIGNED),
    SPELLED(unsigned __int128, VALUE_UNSIGNED),
    SPELLED(bool, VALUE_BOOLEAN),
    SPELLED(float, VALUE_FLOAT),
    SPELLED(double, VALUE_FLOAT),
    SPELLED(size_t, VALUE_UNSIGNED),
    SPELLED(mode_t, VALUE_UNSIGNED),
    SPELLED(off_t, VALUE_SIGNED),
    SPELLED(char const *const, VALUE_STRING),
    SPELLED(char **, VALUE_POINTER),
    SPELLED(unsigned char *, VALUE_POINTER),
    SPELLED(FILE *restrict, VALUE_POINTER),
    SPELLED(struct error *, VALUE_POINTER),
    SPELLED(enum {ONE = 1}, VALUE_SIGNED),
    SPELLED(
        struct {
            char a;
            double b;
            short c[3];
        },
        VALUE_STRUCT),
    SPELLED(
        union {
            char a[9];
            int b;
        },
        VALUE_STRUCT),
    {"char ", "[static 4]", VALUE_STRING, sizeof(char *)},
    {"char *", "[]", VALUE_POINTER, sizeof(char **)},
    {"int (*", ")(void *, int (*)(int))", VALUE_FUNCTION, sizeof(void *)},
    {"const std::string &", "", VALUE_POINTER, sizeof(void *)},
    {"std::vector<std::pair<int, int>> &&", "", VALUE_POINTER, sizeof(void *)},
};

static struct obstack *pool;

static struct prototype parsed(const char *text)
{
    struct prototype prototype;
    struct error *error = prototype_parse(text, pool, &prototype);
    ck_assert_msg(!error, "%s: %s", text, error ? error->message : "");
    return prototype;
}

static char *random_prototype(unsigned short *seed, const struct spelling **chosen, size_t count)
{
    static const char *const GAPS[] = {"", " ", "\t", "\r\n  "};
    char *text =
        memory_format("%sconst char *f?o*%s(", GAPS[nrand48(seed) % 4], GAPS[nrand48(seed) % 4]);
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *start = text;
        chosen[i] = &SPELLINGS[(size_t)nrand48(seed) % COUNT_OF(SPELLINGS)];
        text = memory_format("%s%s%s%sp%zu%s%s", start, i ? "," : "", GAPS[nrand48(seed) % 4],
                             chosen[i]->before, i, chosen[i]->after, GAPS[nrand48(seed) % 4]);
    }
    AUTO_FREE char *start = text;
    return memory_format("%s%s)%s", start, count && nrand48(seed) % 4 == 0 ? ", ..." : "",
                         nrand48(seed) % 2 ? ";" : "");
}

START_TEST(random_prototypes_have_the_types_that_the_compiler_gives)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 500; round++) {
        const struct spelling *chosen[8];
        size_t count = (size_t)nrand48(seed) % COUNT_OF(chosen);
        AUTO_FREE char *text = random_prototype(seed, chosen, count);
        struct prototype prototype = parsed(text);
        ck_assert_str_eq(prototype.glob, "f?o*");
        ck_assert(prototype.type->result->kind == VALUE_STRING);
        ck_assert_uint_eq(prototype.type->parameter_count, count);
        for (size_t i = 0; i < count; i++) {
            const struct parameter *parameter = &prototype.type->parameters[i];
            ck_assert_msg(parameter->type->kind == chosen[i]->kind &&
                              parameter->type->size == chosen[i]->size &&
                              parameter->name[1] == (char)('0' + i),
                          "parameter %zu of %s", i, text);
        }
    }
}
END_TEST

START_TEST(a_prototype_that_is_cut_short_is_refused)
{
    unsigned short seed[3] = {4, 5, 6};
    for (int round = 0; round < 40; round++) {
        const struct spelling *chosen[3];
        AUTO_FREE char *text = random_prototype(seed, chosen, COUNT_OF(chosen));
        for (char *end = strrchr(text, ')'), *first = strstr(text, "char"); end > first; end--) {
            *end = '\0';
            struct error *error = prototype_parse(text, pool, &(struct prototype){0});
            ck_assert_msg(error && strstr(error->message, "column "), "%s", text);
            error_free(error);
        }
    }
}
END_TEST

START_TEST(a_mistake_is_named_with_its_column)
{
    static const char *const CASES[][2] = {
        {"int f(int a", "column 12 of the prototype, at its end: expected ',' or ')'"},
        {"int f(int a,, int b)", "column 13 of the prototype, at ', int b)': expected a type"},
        {"int f(widget w)", "column 7 of the prototype, at 'widget w)': the type 'widget' is not"},
        {"widget f(int)",
         "column 1 of the prototype, at 'widget f(int)': the type 'widget' is not"},
        {"int f(struct stat s)", "the type 'struct stat' is not known"},
        {"int f(void v)", "column 7 of the prototype, at 'void v)': a value cannot be void"},
        {"int f(short long n)", "these words make no type together"},
        {"int f(int a, int a)", "column 14 of the prototype, at 'int a)': two parameters"},
        {"int f(int) x", "column 12 of the prototype, at 'x': expected nothing after"},
        {"int (int)", "column 5 of the prototype, at '(int)': expected the function's name"},
        {"int open", "column 9 of the prototype, at its end: expected '('"},
        {"f(int n)", "column 1 of the prototype, at 'f(int n)': expected the result's type"},
        {"f(int", "column 6 of the prototype, at its end: expected ')'"},
        {" ", "the pattern is empty"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct error *error = prototype_parse(CASES[i][0], pool, &(struct prototype){0});
        ck_assert_msg(error && strstr(error->message, CASES[i][1]), "%s: %s", CASES[i][0],
                      error ? error->message : "accepted");
        error_free(error);
    }
}
END_TEST

START_TEST(names_with_spaces_and_parentheses_are_globs)
{
    static const char *const GLOBS[] = {
        "*",
        "int*",
        "long",
        "f(int, char const*)",
        "Map<int, long>::at(int) const",
        "operator new(unsigned long)",
        "A::operator()",
        "(anonymous namespace)::f",
        "<T as Trait>::run",
        "f(int*",
        "ns::*(std::string const&)",
    };
    for (size_t i = 0; i < COUNT_OF(GLOBS); i++) {
        struct prototype prototype = parsed(GLOBS[i]);
        ck_assert_msg(!prototype.type && strcmp(prototype.glob, GLOBS[i]) == 0, "%s", GLOBS[i]);
    }
    ck_assert_str_eq(parsed("void *(int)").glob, "*");
    ck_assert_str_eq(parsed("char*ns::get(void)").glob, "ns::get");
}
END_TEST

int main(void)
{
    pool = pool_new();
    return RUN_TESTS("prototype", random_prototypes_have_the_types_that_the_compiler_gives,
                     a_prototype_that_is_cut_short_is_refused, a_mistake_is_named_with_its_column,
                     names_with_spaces_and_parentheses_are_globs);
}
