/* A recursive descent over the declarations of C, with references and the two string classes of
 * C++. The first mistake is kept, and moves the parser to the end of the text, so that every loop
 * ends and no step needs a check of its own. */
#include "symbols/prototype.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>

#include "arch/convention.h"
#include "base/array.h"
#include "base/text.h"

#define SPACES " \t\r\n\f\v"
#define MAX_ARRAY_LENGTH 65536

struct parser {
    const char *text, *at;
    struct obstack *pool;
    unsigned depth;
    struct error *error;
};

struct word {
    const char *start;
    int length;
};

/* What a declaration says before its first name. */
struct base_type {
    const struct value_type *type; /* NULL for void, and for a name that is not known. */
    struct word unknown;           /* That name. Only a pointer to it can be used. */
    bool is_plain_char;
};

struct named_type {
    const char *names; /* Each between spaces. */
    enum value_kind kind;
    unsigned size;
};

static const struct named_type NAMED_TYPES[] = {
    {" bool _Bool ", VALUE_BOOLEAN, 1},
    {" float ", VALUE_FLOAT, 4},
    {" _Float128 __float128 ", VALUE_FLOAT, 16},
    {" int8_t ", VALUE_SIGNED, 1},
    {" uint8_t ", VALUE_UNSIGNED, 1},
    {" int16_t ", VALUE_SIGNED, 2},
    {" uint16_t char16_t ", VALUE_UNSIGNED, 2},
    {" int32_t pid_t clockid_t key_t wchar_t ", VALUE_SIGNED, 4},
    {" uint32_t char32_t mode_t uid_t gid_t id_t socklen_t useconds_t ", VALUE_UNSIGNED, 4},
    {" int64_t ssize_t ptrdiff_t intptr_t intmax_t off_t off64_t loff_t time_t clock_t ",
     VALUE_SIGNED, 8},
    {" uint64_t size_t uintptr_t uintmax_t dev_t ino_t nfds_t pthread_t ", VALUE_UNSIGNED, 8},
};

/* Words that change neither how a value is passed nor how it is shown. */
#define QUALIFIERS                                                                                 \
    " const volatile restrict __restrict __restrict__ extern static inline register _Noreturn "    \
    "_Nullable _Nonnull noexcept "
#define ARITHMETIC " void char short int long signed unsigned double __int128 "
#define TAGS " struct union class enum "

__attribute__((format(printf, 3, 4))) static void fail(struct parser *parser, const char *where,
                                                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *what = memory_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *place =
        *where ? memory_format("at '%.24s'", where) : memory_string("at its end");
    error_keep_first(&parser->error, error_new("column %td of the prototype, %s: %s",
                                               where - parser->text + 1, place, what));
    parser->at += strlen(parser->at);
}

static const char *skip_spaces(struct parser *parser)
{
    return parser->at += strspn(parser->at, SPACES);
}

static bool accept(struct parser *parser, const char *token)
{
    bool is_there = strncmp(skip_spaces(parser), token, strlen(token)) == 0;
    parser->at += is_there ? strlen(token) : 0;
    return is_there;
}

static void expect(struct parser *parser, const char *token, const char *expected)
{
    if (!accept(parser, token))
        fail(parser, parser->at, "expected %s", expected);
}

/* The identifier that comes next, with any scopes. It may be empty. */
static struct word peek_word(struct parser *parser)
{
    const char *start = skip_spaces(parser), *end = start;
    while (!isdigit((unsigned char)*start) &&
           (isalnum((unsigned char)*end) || *end == '_' || (end[0] == ':' && end[1] == ':')))
        end += *end == ':' ? 2 : 1;
    return (struct word){start, (int)(end - start)};
}

static struct word take_word(struct parser *parser)
{
    struct word word = peek_word(parser);
    parser->at += word.length;
    return word;
}

static bool is_among(struct word word, const char *list)
{
    AUTO_FREE char *wanted = memory_format(" %.*s ", word.length, word.start);
    return word.length && strstr(list, wanted);
}

static const char *text_of(const struct parser *parser, struct word word)
{
    AUTO_FREE char *text = memory_format("%.*s", word.length, word.start);
    return word.length ? pool_string(parser->pool, text) : NULL;
}

static void skip_qualifiers(struct parser *parser)
{
    while (is_among(peek_word(parser), QUALIFIERS))
        take_word(parser);
}

/* Skips to just past the bracket that closes the one before. `pair` is the two. */
static void skip_brackets(struct parser *parser, const char *pair)
{
    size_t open = 1;
    for (; *parser->at && open; parser->at++)
        open += (size_t)(*parser->at == pair[0]) - (*parser->at == pair[1]);
    if (open)
        fail(parser, parser->at, "expected '%c'", pair[1]);
}

static int64_t parse_number(struct parser *parser, int64_t lowest, int64_t highest)
{
    const char *start = skip_spaces(parser);
    char *end;
    errno = 0;
    int64_t number = strtoll(start, &end, 0);
    parser->at = end;
    if (end > start && !errno && number >= lowest && number <= highest)
        return number;
    fail(parser, start, "expected a number from %jd to %jd", (intmax_t)lowest, (intmax_t)highest);
    return lowest;
}

static const struct named_type *find_named(struct word word)
{
    if (word.length > 5 && strncmp(word.start, "std::", 5) == 0)
        word = (struct word){word.start + 5, word.length - 5};
    for (size_t i = 0; i < COUNT_OF(NAMED_TYPES); i++)
        if (is_among(word, NAMED_TYPES[i].names))
            return &NAMED_TYPES[i];
    return NULL;
}

static struct base_type parse_arithmetic(struct parser *parser)
{
    enum {
        VOID,
        CHAR,
        SHORT,
        INT,
        LONG,
        SIGNED,
        UNSIGNED,
        DOUBLE,
        INT128,
        WORD_COUNT
    };
    static const char *const WORDS[WORD_COUNT] = {" void ",     " char ",   " short ",
                                                  " int ",      " long ",   " signed ",
                                                  " unsigned ", " double ", " __int128 "};
    unsigned seen[WORD_COUNT] = {0}, total = 0;
    const char *start = parser->at;
    for (; is_among(peek_word(parser), ARITHMETIC); skip_qualifiers(parser), total++) {
        struct word word = take_word(parser);
        for (size_t i = 0; i < WORD_COUNT; i++)
            seen[i] += is_among(word, WORDS[i]);
    }
    unsigned signs = seen[SIGNED] + seen[UNSIGNED];
    unsigned allowed = seen[VOID]                   ? 1
                       : seen[DOUBLE]               ? 1 + MIN(seen[LONG], 1)
                       : seen[CHAR] || seen[INT128] ? 1 + MIN(signs, 1)
                                                    : MIN(seen[INT], 1) + MIN(signs, 1) +
                                                          (seen[SHORT] ? 1 : MIN(seen[LONG], 2));
    if (total > allowed)
        fail(parser, start, "these words make no type together");
    if (seen[VOID])
        return (struct base_type){0};

    bool is_plain_char = seen[CHAR] && !signs;
    enum value_kind kind = seen[DOUBLE]     ? (seen[LONG] ? convention_long_double() : VALUE_FLOAT)
                           : is_plain_char  ? convention_plain_char()
                           : seen[UNSIGNED] ? VALUE_UNSIGNED
                                            : VALUE_SIGNED;
    unsigned size = seen[INT128] || (seen[DOUBLE] && seen[LONG]) ? 16
                    : seen[DOUBLE] || seen[LONG]                 ? 8
                    : seen[SHORT]                                ? 2
                    : seen[CHAR]                                 ? 1
                                                                 : 4;
    return (struct base_type){value_type_new(parser->pool, kind, size),
                              .is_plain_char = is_plain_char};
}

static const struct value_type *parse_enumerators(struct parser *parser)
{
    struct value_type *type = value_type_new(parser->pool, VALUE_SIGNED, sizeof(int32_t));
    if (!accept(parser, "{"))
        return type;
    AUTO_ARRAY ARRAY(struct enumerator) enumerators = {0};
    int64_t value = 0;
    do {
        const char *name = text_of(parser, take_word(parser));
        if (!name)
            break;
        if (accept(parser, "="))
            value = parse_number(parser, INT32_MIN, UINT32_MAX);
        array_push(&enumerators, (struct enumerator){name, (uint64_t)value++});
    } while (accept(parser, ","));
    expect(parser, "}", "an enumerator or '}'");
    type->enumerators = pool_copy_items(parser->pool, &enumerators);
    type->enumerator_count = enumerators.count;
    return type;
}

/* Applies any stars and ampersands. Returns NULL for void. */
static const struct value_type *parse_pointers(struct parser *parser, struct base_type *base)
{
    for (bool is_star; skip_qualifiers(parser), (is_star = accept(parser, "*")) ||
                                                    accept(parser, "&&") || accept(parser, "&");)
        *base = (struct base_type){
            .type = is_star ? value_type_new(parser->pool,
                                             base->is_plain_char ? VALUE_STRING : VALUE_POINTER,
                                             sizeof(target_addr))
                            : value_type_reference(parser->pool, base->type)};
    return base->type;
}

/* The type must be one whose values can be passed. */
static const struct value_type *complete(struct parser *parser, struct base_type base,
                                         const char *start)
{
    if (base.unknown.length)
        fail(parser, base.unknown.start,
             "the type '%.*s' is not known; spell it out, as in 'unsigned long', 'void *' or "
             "'struct { int x, y; }'",
             base.unknown.length, base.unknown.start);
    else if (!base.type)
        fail(parser, start, "a value cannot be void");
    return base.type ?: value_type_new(parser->pool, VALUE_OPAQUE, 0);
}

/* What follows the '(' in `int (*name)(int)` or `int (*name)[4]`. */
static struct parameter parse_nested_pointer(struct parser *parser)
{
    expect(parser, "*", "'*', as in 'int (*compare)(void *, void *)'");
    bool is_direct = !accept(parser, "*");
    skip_qualifiers(parser);
    const char *name = text_of(parser, take_word(parser));
    expect(parser, ")", "')'");
    bool is_function = accept(parser, "(");
    if (!is_function)
        expect(parser, "[", "'(' or '['");
    skip_brackets(parser, is_function ? "()" : "[]");
    return (struct parameter){
        name,
        value_type_new(parser->pool, is_function && is_direct ? VALUE_FUNCTION : VALUE_POINTER,
                       sizeof(target_addr))};
}

/* The lengths of a member that is an array, from the first '['. */
// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static const struct value_type *parse_lengths(struct parser *parser, struct base_type base,
                                              const char *start, unsigned depth)
{
    if (!accept(parser, "["))
        return complete(parser, base, start);
    if (depth >= VALUE_MAX_DEPTH)
        fail(parser, parser->at, "the types are nested too deeply");
    int64_t count = parse_number(parser, 1, MAX_ARRAY_LENGTH);
    expect(parser, "]", "']'");
    const struct value_type *element = parse_lengths(parser, base, start, depth + 1);
    return value_type_array(parser->pool, element, (uint64_t)count,
                            base.is_plain_char && element == base.type);
}

static struct parameter parse_declarator(struct parser *parser, struct base_type base,
                                         const char *start, bool is_member)
{
    parse_pointers(parser, &base);
    if (accept(parser, "("))
        return parse_nested_pointer(parser);
    struct word name = take_word(parser);
    if (is_among(name, ARITHMETIC TAGS) || find_named(name))
        fail(parser, name.start, "expected a name or ','");
    if (is_member)
        return (struct parameter){text_of(parser, name),
                                  parse_lengths(parser, base, start, parser->depth)};
    /* A parameter that is written as an array is a pointer. */
    for (; accept(parser, "["); skip_brackets(parser, "[]"))
        base = (struct base_type){
            .type = value_type_new(parser->pool, base.is_plain_char ? VALUE_STRING : VALUE_POINTER,
                                   sizeof(target_addr))};
    return (struct parameter){text_of(parser, name), complete(parser, base, start)};
}

static struct base_type parse_base_type(struct parser *parser);

/* What follows the '{' of a struct or a union. */
// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static const struct value_type *parse_members(struct parser *parser, bool is_union)
{
    struct value_type *type = value_type_new(parser->pool, VALUE_STRUCT, 0);
    AUTO_ARRAY ARRAY(struct value_member) members = {0};
    if (++parser->depth >= VALUE_MAX_DEPTH / 2)
        fail(parser, parser->at, "the types are nested too deeply");
    while (!parser->error && !accept(parser, "}")) {
        const char *start = skip_spaces(parser);
        struct base_type base = parse_base_type(parser);
        do {
            struct parameter member = parse_declarator(parser, base, start, true);
            uint64_t offset = is_union ? 0 : roundup(type->size, member.type->alignment);
            array_push(&members, (struct value_member){member.name, member.type, offset * 8, 0});
            type->size = MAX(type->size, offset + member.type->size);
            type->alignment = MAX(type->alignment, member.type->alignment);
            type->by_reference |= member.type->by_reference;
            if (type->size > INT32_MAX || member.type->kind == VALUE_OPAQUE)
                fail(parser, start, "the type is too large");
        } while (accept(parser, ","));
        expect(parser, ";", "';'");
    }
    parser->depth--;
    type->size = roundup(type->size, type->alignment);
    type->members = pool_copy_items(parser->pool, &members);
    type->member_count = members.count;
    type->is_union = is_union;
    return type;
}

/* As libstdc++ lays it out. */
static const struct value_type *string_view_type(struct obstack *pool)
{
    static const struct value_type WORD = {VALUE_UNSIGNED, .size = 8, .alignment = 8};
    static const struct value_member MEMBERS[] = {{NULL, &WORD, 0, 0}, {NULL, &WORD, 64, 0}};
    static const struct text_layout TEXT = {.length_offset = 0, .pointer_offset = 8};
    struct value_type type = {VALUE_STRUCT,       .size = 16,        .alignment = 8,
                              .members = MEMBERS, .member_count = 2, .text = &TEXT};
    return pool_copy(pool, &type, sizeof type);
}

// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static struct base_type parse_base_type(struct parser *parser)
{
    skip_qualifiers(parser);
    if (is_among(peek_word(parser), ARITHMETIC))
        return parse_arithmetic(parser);
    struct word word = take_word(parser);
    const struct named_type *named = find_named(word);
    if (named)
        return (struct base_type){.type = value_type_new(parser->pool, named->kind, named->size)};
    if (is_among(word, " std::string "))
        return (struct base_type){.type = &VALUE_TYPE_STD_STRING};
    if (is_among(word, " std::string_view "))
        return (struct base_type){.type = string_view_type(parser->pool)};
    if (is_among(word, TAGS)) {
        struct word tag = take_word(parser);
        if (is_among(word, " enum "))
            return (struct base_type){.type = parse_enumerators(parser)};
        if (accept(parser, "{"))
            return (struct base_type){.type = parse_members(parser, is_among(word, " union "))};
        word = tag.length ? (struct word){word.start, (int)(tag.start - word.start) + tag.length}
                          : tag;
    }
    if (!word.length)
        fail(parser, word.start, "expected a type");
    if (accept(parser, "<"))
        skip_brackets(parser, "<>");
    return (struct base_type){.unknown = word};
}

/* What follows the '(', up to the end of the text. */
static void parse_parameters(struct parser *parser, struct function_type *function)
{
    AUTO_ARRAY ARRAY(struct parameter) parameters = {0};
    const char *first = parser->at;
    bool is_empty = accept(parser, ")") || (accept(parser, "void") && accept(parser, ")"));
    if (!is_empty) {
        parser->at = first;
        do {
            const char *start = skip_spaces(parser);
            if (accept(parser, "..."))
                break;
            if (parameters.count == FUNCTION_MAX_PARAMETERS)
                fail(parser, start, "there are more than %d parameters", FUNCTION_MAX_PARAMETERS);
            struct parameter fresh =
                parse_declarator(parser, parse_base_type(parser), start, false);
            array_each(earlier, &parameters)
                if (fresh.name && earlier->name && strcmp(fresh.name, earlier->name) == 0)
                    fail(parser, start, "two parameters are called '%s'", fresh.name);
            array_push(&parameters, fresh);
        } while (accept(parser, ","));
        expect(parser, ")", "',' or ')'");
    }
    skip_qualifiers(parser);
    accept(parser, ";");
    if (*skip_spaces(parser))
        fail(parser, parser->at, "expected nothing after the parameters");
    function->parameters = pool_copy_items(parser->pool, &parameters);
    function->parameter_count = parameters.count;
}

static void parse_function(struct parser *parser, struct prototype *out)
{
    struct function_type function = {0};
    const char *start = skip_spaces(parser);
    struct base_type result = parse_base_type(parser);

    /* Stars belong to the result, but one that stands alone before the '(' is the glob. */
    skip_qualifiers(parser);
    bool names_all = parser->at[0] == '*' && parser->at[1 + strspn(parser->at + 1, SPACES)] == '(';
    if (!names_all)
        parse_pointers(parser, &result);
    struct word name = {parser->at, (int)strcspn(parser->at, SPACES "(),;")};
    parser->at += name.length;
    if (!name.length)
        fail(parser, name.start, "expected the function's name");
    if (result.type || result.unknown.length)
        function.result = complete(parser, result, start);
    expect(parser, "(", "'('");
    parse_parameters(parser, &function);
    *out = (struct prototype){text_of(parser, name),
                              pool_copy(parser->pool, &function, sizeof function)};
}

/* A glob may be a demangled name, with spaces and parentheses of its own: "operator new(unsigned
 * long)", "<T as Trait>::run". What sets a prototype apart is the result's type at its start. */
static bool starts_with_type(struct parser parser)
{
    struct word word = take_word(&parser);
    bool has_parenthesis = strchr(parser.at, '(') != NULL;
    bool is_spaced = *parser.at && strchr(SPACES, *parser.at);
    if (is_among(word, QUALIFIERS ARITHMETIC TAGS) || find_named(word))
        return *skip_spaces(&parser) &&
               (is_spaced || (has_parenthesis && strchr("*&{", *parser.at)));
    if (accept(&parser, "<"))
        skip_brackets(&parser, "<>");
    error_free(parser.error);
    parser.at += strspn(parser.at, "*&");
    return word.length && has_parenthesis && *parser.at && (is_spaced || *parser.at == ' ') &&
           !memmem(word.start, (size_t)word.length, "operator", strlen("operator"));
}

/* Refuses what can be no function's name, and was meant as a prototype. */
static void check_glob(struct parser *parser)
{
    const char *start = skip_spaces(parser);
    const char *open = start + strcspn(start, "(");
    if (!*open || start[strcspn(start, "\\[")])
        return;
    struct parser trial = *parser;
    struct function_type function;
    trial.at = open + 1;
    parse_parameters(&trial, &function);
    for (size_t i = 0; i < function.parameter_count && !trial.error; i++)
        if (function.parameters[i].name)
            fail(parser, start, "expected the result's type before the name, or 'void'");
    error_free(trial.error);
    parser->at = open + 1;
    if (start[strlen(start) - 1] != '*')
        skip_brackets(parser, "()");
}

struct error *prototype_parse(const char *text, struct obstack *pool, struct prototype *out)
{
    struct parser parser = {.text = text, .at = text, .pool = pool};
    accept(&parser, BYTE_ORDER_MARK);
    if (!*skip_spaces(&parser))
        return error_new("the pattern is empty");
    *out = (struct prototype){.glob = pool_string(pool, text)};
    if (starts_with_type(parser))
        parse_function(&parser, out);
    else
        check_glob(&parser);
    return parser.error;
}
