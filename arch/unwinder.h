/* Knows the code of GCC's unwinder, through which the exceptions of C++ and Rust travel. */
#pragma once

#include "base/types.h"

/* In the code of a function such as _Unwind_RaiseException: the jump to the landing pad, before
 * which the stack pointer is already the pad's. NULL if there is not exactly one such jump. */
const uint8_t *unwinder_find_jump(const uint8_t *code, size_t size);
