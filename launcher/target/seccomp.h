/* Whether injected system calls would get past a thread's seccomp filters. */
#pragma once

#include "base/types.h"

/* True if, by its /proc status, it has none, or only those that the launcher has too and that let
 * these calls pass. */
bool seccomp_allows_injection(const char *status);
