/* Shorter forms of demangled names. The caller frees the results. */
#pragma once

#include "base/memory.h"

/* "ns::f(int) const" becomes "ns::f". */
NEVER_NULL char *name_without_parameters(const char *name);

/* A printable name in at most `columns`. What is in brackets goes first, from the inside out. */
NEVER_NULL char *name_shorten(const char *label, size_t columns);
