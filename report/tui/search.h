/* What `/` matches. */
#pragma once

#include "base/types.h"

/* Of a pattern, with its zero. */
#define SEARCH_MAX_SIZE 1024

/* Whether the text holds the pattern. `*` stands for anything, and so do the dots of a shortened
 * name. Case matters only if the pattern has a capital. */
bool search_matches(const char *pattern, const char *text);

/* On a name and what follows it in a row, such as its module. `suffix` may be NULL. */
bool search_matches_name(const char *pattern, const char *name, const char *suffix);
