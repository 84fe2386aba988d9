#include "symbols/short_names.h"

#include <sys/param.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/types.h"
#include "symbols/naming.h"

#define OPERATOR "operator"
#define ANONYMOUS "(anonymous namespace)"
#define TAG_START " #"
#define TAG_DIGITS 5
#define TAG_WIDTH (sizeof TAG_START - 1 + TAG_DIGITS)
#define DEEPEST_KEPT 2
#define FEWEST_COLUMNS_FOR_ALIASES 16
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* The length of the next piece of a name: one character, or one whose brackets are not brackets. */
static size_t piece_length(const char *at)
{
    if (!strncmp(at, OPERATOR, strlen(OPERATOR)))
        return strlen(OPERATOR) + strspn(at + strlen(OPERATOR), "<>=-");
    if (!strncmp(at, ANONYMOUS, strlen(ANONYMOUS)))
        return strlen(ANONYMOUS);
    return at[0] == '-' && at[1] == '>' ? 2 : 1;
}

/* Replaces what lies inside more than `kept` brackets with "..". */
static char *collapse(const char *name, size_t kept)
{
    ARRAY(char) out = {0};
    size_t depth = 0, length;
    for (const char *at = name; *at; at += length) {
        length = piece_length(at);
        /* Rust's "<Type as Trait>::method" starts with the part that matters. */
        bool opens = length == 1 && (*at == '<' || *at == '(') && at != name;
        depth -= depth && (*at == '>' || *at == ')');
        if (depth <= kept && length == strlen(ANONYMOUS) && *at == '(')
            array_append(&out, "(anon)", strlen("(anon)"));
        else if (depth <= kept)
            array_append(&out, at, length);
        if (opens && depth++ == kept && at[1] != '>' && at[1] != ')')
            array_append(&out, "..", strlen(".."));
    }
    array_push(&out, '\0');
    return out.items;
}

/* The "::" before the function's own name, or NULL. */
static const char *last_scope(const char *name)
{
    const char *last = NULL;
    for (const char *at = name; (at = strstr(at, "::")); at++)
        last = at[2] == '<' ? last : at; /* Rust's "f::<T>" */
    return last;
}

/* Removes each "namespace::" but the last, which is most often the class. */
static void drop_namespaces(char *name)
{
    const char *last = last_scope(name);
    char *out = name;
    for (const char *at = name; *at;) {
        size_t word = strspn(at, WORD_CHARACTERS), length = word ? word : 1;
        if (word && last && at + word < last && !strncmp(at + word, "::", 2)) {
            at += word + 2;
            continue;
        }
        memmove(out, at, length);
        out += length;
        at += length;
    }
    *out = '\0';
}

static char *shorten_collapsed(char *name, size_t columns)
{
    drop_namespaces(name);
    char *parameters = strstr(name, "(..)");
    if (parameters && parameters > name && !strstr(parameters, "::") && text_width(name) > columns)
        *parameters = '\0';
    const char *method = last_scope(name);
    if (method && text_width(name) > columns && text_width(method) + strlen("..") <= columns)
        return memory_format("..%s", method);
    return text_shorten(name, columns);
}

static char *shorten_one(const char *label, size_t columns)
{
    if (text_width(label) <= columns)
        return memory_string(label);
    for (size_t kept = DEEPEST_KEPT;; kept--) {
        AUTO_FREE char *shorter = collapse(label, kept);
        if (text_width(shorter) <= columns)
            return TAKE(shorter);
        if (!kept)
            return shorten_collapsed(shorter, columns);
    }
}

/* Aliases get the columns that the first name leaves, or half of them all. */
char *name_shorten(const char *label, size_t columns)
{
    const char *aliases = strstr(label, NAME_SEPARATOR);
    if (!aliases || text_width(label) <= columns || columns < FEWEST_COLUMNS_FOR_ALIASES)
        return shorten_one(label, columns);
    AUTO_FREE char *whole_first = memory_format("%.*s", (int)(aliases - label), label);
    AUTO_FREE char *first =
        shorten_one(whole_first, columns - MIN(text_width(aliases), columns / 2));
    AUTO_FREE char *rest = shorten_one(aliases + strlen(NAME_SEPARATOR),
                                       columns - text_width(first) - strlen(NAME_SEPARATOR));
    return memory_format("%s" NAME_SEPARATOR "%s", first, rest);
}

static char *tag_of(const char *label)
{
    unsigned hash = (unsigned)XXH3_64bits(label, strlen(label)) % (1U << 4 * TAG_DIGITS);
    return memory_format(TAG_START "%0*x", TAG_DIGITS, hash);
}

char *name_shorten_tagged(const char *label, size_t columns)
{
    if (columns <= 2 * TAG_WIDTH)
        return name_shorten(label, columns);
    AUTO_FREE char *name = name_shorten(label, columns - TAG_WIDTH);
    AUTO_FREE char *tag = tag_of(label);
    return memory_format("%s%s", name, tag);
}

bool name_may_be_shortened(const char *text)
{
    static const char *const marks[] = {"..", "::", "(anon)", NAME_SEPARATOR, TAG_START, "\\x"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(text, marks[i]))
            return true;
    return false;
}

static char *first_name(const char *label, size_t length)
{
    const char *end = memmem(label, length, NAME_SEPARATOR, strlen(NAME_SEPARATOR));
    return memory_format("%.*s", (int)(end ? (size_t)(end - label) : length), label);
}

/* Shortening takes the first form that fits, so the width of its result leads to the same form. A
 * cut through a wide character leaves a column unused at each of its sides. */
bool name_is_shortened(const char *text, const char *label)
{
    size_t length = strlen(text);
    if (length >= TAG_WIDTH && !strncmp(text + length - TAG_WIDTH, TAG_START, strlen(TAG_START))) {
        AUTO_FREE char *tag = tag_of(label);
        length -= TAG_WIDTH;
        if (strcmp(text + length, tag) != 0)
            return false;
    }
    AUTO_FREE char *wanted = first_name(text, length);
    AUTO_FREE char *whole = first_name(label, strlen(label));
    for (size_t unused = 0; unused <= (strstr(wanted, "...") ? 2 : 0); unused++) {
        AUTO_FREE char *name = shorten_one(whole, text_width(wanted) + unused);
        if (!strcmp(name, wanted))
            return true;
    }
    return false;
}
