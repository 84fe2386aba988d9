#include "report/names.h"

#include "base/array.h"
#include "base/text.h"
#include "base/types.h"

#define OPERATOR "operator"
#define ANONYMOUS "(anonymous namespace)"
#define DEEPEST_KEPT 2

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

char *name_shorten(const char *label, size_t columns)
{
    if (text_width(label) <= columns)
        return memory_string(label);
    for (size_t kept = DEEPEST_KEPT;; kept--) {
        AUTO_FREE char *shorter = collapse(label, kept);
        if (!kept || text_width(shorter) <= columns)
            return text_shorten(shorter, columns);
    }
}
