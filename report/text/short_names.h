/* Fits demangled names into few columns. */
#pragma once

#include "base/memory.h"

/* A printable name in at most `columns`, allocated. What is in brackets goes first, from the inside
 * out, then its namespaces, its parameters and its class, and only then its middle. */
NEVER_NULL char *name_shorten(const char *label, size_t columns);
