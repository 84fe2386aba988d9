/* What the files that change a thread's registers have in common. */
#pragma once

#include "arch/aarch64/encoding.h"
#include "arch/registers.h"

/* In pstate. */
#define STATE_FLAGS 0xf0000000U
#define STATE_BRANCH_TYPE 0xc00U /* If set, the next instruction must be one to branch to. */
#define STATE_THUMB 0x20U
#define STATE_32_BIT 0x10U

/* 32-bit code has the number of a system call here. */
#define COMPAT_SYSCALL_REGISTER 7

/* What the thread runs on with if no signal handler comes first: at the system call instruction, if
 * the call is to be made again. */
struct user_regs_struct registers_to_resume(const struct registers *registers);

/* Whether the result says that it is. */
bool registers_will_restart(const struct registers *registers);

/* x16 or x17, if nothing from `pc` on reads the value that it has now. Otherwise REGISTER_NONE. */
unsigned registers_find_dead(target_addr pc, memory_reader *read, void *context);

/* PTRACE_GETREGSET or PTRACE_SETREGSET. `size` becomes the number of bytes that were moved. */
bool registers_transfer(long request, tid_t tid, long set, void *bytes, size_t *size);
