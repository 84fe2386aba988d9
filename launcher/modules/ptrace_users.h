/* Recognizes programs that may call ptrace themselves: debuggers, and those with LeakSanitizer. */
#pragma once

#include "arch/planner.h"
#include "symbols/image.h"

/* `name` is a file name, with no folder. */
bool ptrace_users_include_library(const char *name);

bool ptrace_users_include_executable(struct image *executable);

/* For either: the functions that make a tracer's system calls without the C library. Where a call
 * is in no known function, or one that must be there is not found, it gives an address at which no
 * function starts. */
address_array ptrace_users_wrappers(struct image *image, const char *name);
