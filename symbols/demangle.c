#include "symbols/demangle.h"

#include <setjmp.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/types.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Back references let a symbol of 250 bytes stand for a name of 500 MB. */
#define LONGEST_NAME ((size_t)256 << 10)

/* The D demangler cannot be interrupted, so a symbol is refused unless this bounds its work. */
#define MOST_D_BYTES_READ ((uint64_t)64 << 20)

struct name {
    ARRAY(char) text;
    jmp_buf too_long;
};

/* These demanglers keep their state on the stack, so they can be left by a jump. */
static void append(const char *text, size_t size, void *context)
{
    struct name *name = context;
    if (name->text.count + size > LONGEST_NAME)
        longjmp(name->too_long, 1);
    array_append(&name->text, text, size);
}

/* How far back the reference after a 'Q' points, or 0. It is a number in base 26, with its last
 * digit in lower case. */
static size_t d_back_distance(const char *digits, size_t limit)
{
    size_t distance = 0;
    for (; *digits >= 'A' && *digits <= 'Z' && distance <= limit; digits++)
        distance = (distance + (size_t)(*digits - 'A')) * 26;
    distance += (size_t)(*digits - 'a');
    return *digits >= 'a' && *digits <= 'z' && distance <= limit ? distance : 0;
}

/* A back reference to a type reads again, at worst, all that lies between the type and itself. One
 * to an identifier, which starts with its length, holds no further references. */
static bool d_expansion_is_bounded(const char *symbol)
{
    size_t length = strlen(symbol);
    AUTO_FREE uint64_t *read_before = memory_alloc(length + 1, sizeof *read_before);
    for (size_t at = 0; at < length && read_before[at] <= MOST_D_BYTES_READ; at++) {
        size_t target = at - (symbol[at] == 'Q' ? d_back_distance(symbol + at + 1, at) : 0);
        uint64_t again = read_before[at] - read_before[target];
        if (symbol[target] >= '0' && symbol[target] <= '9')
            again = MIN(at - target, strtoull(symbol + target, NULL, 10));
        read_before[at + 1] = read_before[at] + 1 + again;
    }
    return read_before[length] && read_before[length] <= MOST_D_BYTES_READ;
}

/* The length of "f(int)" or "f(int) const" without its parameters and what follows them. */
static size_t length_before_parameters(const char *text)
{
    const char *at = strrchr(text, ')');
    if (!at || strchr(at, '.'))
        return strlen(text);
    for (unsigned depth = 0; at > text; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            return (size_t)(at - text);
    }
    return strlen(text);
}

static bool is_d_symbol(const char *symbol)
{
    return symbol[0] == '_' && symbol[1] == 'D';
}

/* Unlike the C++ demangler, this one takes no options and knows no clone suffixes. */
static bool expand_d(const char *symbol, int options, struct name *name)
{
    if (!is_d_symbol(symbol))
        return false;
    const char *suffix = strchrnul(symbol, '.');
    AUTO_FREE char *stem = memory_format("%.*s", (int)(suffix - symbol), symbol);
    AUTO_FREE char *text = d_expansion_is_bounded(stem) ? dlang_demangle(stem, options) : NULL;
    if (!text || strlen(text) > LONGEST_NAME)
        return false;
    bool whole = options & DMGL_PARAMS;
    array_append(&name->text, text, whole ? strlen(text) : length_before_parameters(text));
    if (whole && *suffix) {
        AUTO_FREE char *clone = memory_format(" [clone %s]", suffix);
        array_append(&name->text, clone, strlen(clone));
    }
    return true;
}

/* Rust first: its older symbols are valid C++ ones too. */
static bool expand(const char *symbol, int options, struct name *name)
{
    if (setjmp(name->too_long))
        return false;
    if (rust_demangle_callback(symbol, options, append, name))
        return true;
    name->text.count = 0;
    return cplus_demangle_v3_callback(symbol, options, append, name);
}

static char *demangle_with(const char *symbol, int options)
{
    struct name name;
    memset(&name.text, 0, sizeof name.text);
    if (!expand_d(symbol, options, &name) && !expand(symbol, options, &name)) {
        array_free(&name.text);
        return memory_string(symbol);
    }
    array_push(&name.text, '\0');
    return name.text.items;
}

char *demangle(const char *symbol)
{
    return demangle_with(symbol, DMGL_PARAMS | DMGL_ANSI);
}

char *demangle_bare(const char *symbol)
{
    return demangle_with(symbol, DMGL_ANSI);
}

bool demangle_keeps_word(const char *word)
{
    /* All that libiberty writes for C++ and Rust, and a few words that later versions may. */
    static const char OWN_WORDS[] =
        "abi alias alignof allocator anonymous arg auto await basic bfloat boolean byte cast char "
        "class clone closure complex const construction constructors covariant decimal decltype "
        "default delete destructors double dyn dynamic explicit extern false for friend function "
        "global guard half hidden imaginary initializer int iostream isize istream jarray java "
        "keyed lambda literal long module mut namespace new noexcept non nullptr object operator "
        "ostream parameter parm reference reinterpret requires resource restrict return shim short "
        "sizeof static std string template temporary this throw thunk tls traits transaction true "
        "typeid typeinfo typename ull unnamed unsafe unsigned usize variable vector virtual void "
        "volatile vtable vtt wchar wrapper";
    return strlen(word) >= 3 && !strcasestr(OWN_WORDS, word);
}

bool demangle_may_give_word(const char *symbol, const char *word)
{
    return is_d_symbol(symbol) || strstr(symbol, word);
}
