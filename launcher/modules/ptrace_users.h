/* Recognizes programs that may call ptrace themselves: debuggers, and those with LeakSanitizer. */
#pragma once

#include "symbols/image.h"

/* `name` is a file name, with no folder. */
bool ptrace_users_include_library(const char *name);

bool ptrace_users_include_executable(struct image *executable);
