#include "base/text.h"

#include <stdio.h>
#include <unictype.h>
#include <unistr.h>
#include <uniwidth.h>

#include "base/array.h"
#include "base/types.h"

#define ENCODING "UTF-8"
#define ELLIPSIS "..."
#define UNPRINTABLE                                                                                \
    (UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf | UC_CATEGORY_MASK_Zl | UC_CATEGORY_MASK_Zp)

static bool is_plain(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

static char *escape(const char *text, uint32_t unwanted_categories)
{
    if (is_plain(text))
        return memory_string(text);
    ARRAY(char) out = {0};
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);
    while (at < end) {
        ucs4_t character;
        int size = u8_mbtoucr(&character, at, (size_t)(end - at));
        if (size > 0 && !uc_is_general_category_withtable(character, unwanted_categories)) {
            array_append(&out, at, (size_t)size);
            at += size;
        } else {
            /* The rest of an unwanted character is invalid alone, so it follows this way. */
            char code[sizeof "\\xff"];
            (void)snprintf(code, sizeof code, "\\x%02x", *at++);
            array_append(&out, code, sizeof code - 1);
        }
    }
    array_push(&out, '\0');
    return out.items;
}

char *text_printable(const char *text)
{
    return escape(text, UNPRINTABLE);
}

bool text_can_print(uint32_t character)
{
    return (character >= ' ' && character <= '~') ||
           !uc_is_general_category_withtable(character, UNPRINTABLE);
}

char *text_valid(const char *text)
{
    return escape(text, 0);
}

size_t text_width(const char *printable)
{
    return is_plain(printable) ? strlen(printable)
                               : (size_t)u8_strwidth((const uint8_t *)printable, ENCODING);
}

/* Where the longest prefix ends that fits in `columns`. */
static const char *skip_columns(const char *text, size_t columns)
{
    const uint8_t *at = (const uint8_t *)text, *next;
    for (ucs4_t character; (next = u8_next(&character, at)); at = next) {
        int width = uc_width(character, ENCODING);
        if (width > 0 && (size_t)width > columns)
            break;
        columns -= width > 0 ? (size_t)width : 0;
    }
    return (const char *)at;
}

static char *elide(const char *printable, size_t columns, bool keeps_end)
{
    size_t width = text_width(printable);
    if (width <= columns)
        return memory_string(printable);
    if (columns <= strlen(ELLIPSIS))
        return memory_format("%.*s", (int)columns, ELLIPSIS);
    size_t kept = columns - strlen(ELLIPSIS), tail_width = keeps_end ? kept / 2 : 0;
    const char *head_end = skip_columns(printable, kept - tail_width);
    const char *tail = skip_columns(printable, width - tail_width);
    if (text_width(tail) > tail_width)
        tail = skip_columns(tail, 2); /* A wide character lay across the cut. */
    return memory_format("%.*s" ELLIPSIS "%s", (int)(head_end - printable), printable, tail);
}

char *text_shorten(const char *printable, size_t columns)
{
    return elide(printable, columns, true);
}

char *text_cut(const char *printable, size_t columns)
{
    return elide(printable, columns, false);
}
