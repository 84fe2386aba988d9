/* Fits demangled names into few columns, and recognizes the result. */
#pragma once

#include "base/memory.h"
#include "base/types.h"

/* A printable name in at most `columns`, allocated. What is in brackets goes first, from the inside
 * out, then its namespaces, its parameters and its class, and only then its middle. */
NEVER_NULL char *name_shorten(const char *label, size_t columns);

/* The same, ending in a tag such as " #3fa01" that tells it from others with that short name. The
 * tag is a hash of the label, so it is the same in every run. */
NEVER_NULL char *name_shorten_tagged(const char *label, size_t columns);

/* A quick first test for name_is_shortened. */
bool name_may_be_shortened(const char *text);

/* Whether either of the above gives the printable `text` for this label, at some width. */
bool name_is_shortened(const char *text, const char *label);
