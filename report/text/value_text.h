/* Arguments and results as people read them, and as JSON. The text is safe to print. */
#pragma once

#include "report/profile/call_values.h"

enum value_notation {
    NOTATION_PLAIN, /* id=7, name="bob", at=NULL, size={w=2, h=0.5}, dropped=? */
    NOTATION_JSON,  /* "id": 7, "name": "bob", "at": "0x0", "size": {...}, "dropped": null */
};

/* What is shown for an unknown value in NOTATION_PLAIN. */
#define VALUE_UNKNOWN_TEXT "?"

typedef ARRAY(char) text_buffer;

/* Each appends to `out`, and leaves a zero after its end. */

/* One field of the values' signature, without its name. */
void value_text_field(const struct call_values *values, const struct field *field,
                      enum value_notation notation, text_buffer *out);

/* All the arguments, with their names and no brackets around them. */
void value_text_arguments(const struct call_values *values, enum value_notation notation,
                          text_buffer *out);
