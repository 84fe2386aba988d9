/* The calling conventions of system calls, for code that must also work in a 32-bit process. */
#pragma once

#include "arch/registers.h"

#define ABI_MAX_ARGUMENTS 4

struct abi {
    size_t word_size;
    long execve, faccessat, get_robust_list, readlinkat, set_robust_list; /* The calls' numbers. */
};

struct abi_call {
    long number;
    uint64_t arguments[ABI_MAX_ARGUMENTS];
};

/* That of the code which the thread is running. */
const struct abi *abi_of(const struct registers *registers);

/* At a system call's entry stop: the thread makes `call` instead. */
void abi_replace_call(struct registers *registers, struct abi_call call);

/* The first place before `end` at which native code seems to make the system call `number`, or
 * NULL. It goes by the bytes alone, so it is fast and can be wrong either way. */
const uint8_t *abi_find_call(const uint8_t *code, const uint8_t *end, long number);
