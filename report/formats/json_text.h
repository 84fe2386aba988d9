/* Quotes untrusted text, for the formats that print their JSON piece by piece and do not build it
 * from json-c's objects. */
#pragma once

#include "base/memory.h"

/* The text, made printable, as a quoted JSON string. It holds no '<', so it is also safe inside a
 * page's script element. The caller frees it. */
NEVER_NULL char *json_text(const char *text);
