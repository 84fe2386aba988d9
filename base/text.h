/* Makes untrusted text, such as symbols, paths and arguments, safe to show. Results are allocated,
 * and are valid UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

/* What some editors put at the start of a UTF-8 file. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* One line that cannot drive a terminal. Invalid bytes, and the bytes of control characters, line
 * separators and invisible formatting such as bidirectional overrides, become \xHH. */
NEVER_NULL char *text_printable(const char *text);

/* Whether text_printable leaves this Unicode character as it is. */
bool text_can_print(uint32_t character);

/* For formats with their own escapes, such as JSON: only invalid bytes become \xHH. */
NEVER_NULL char *text_valid(const char *text);

/* How many terminal columns printable text takes. */
size_t text_width(const char *printable);

/* Printable text cut to at most `columns`, with "..." in place of its middle. */
NEVER_NULL char *text_shorten(const char *printable, size_t columns);

/* The same, with "..." in place of its end. */
NEVER_NULL char *text_cut(const char *printable, size_t columns);
