/* A stopped thread's registers, by what they are for. */
#pragma once

#include "arch/machine.h"
#include "base/types.h"

/* These two need a thread that is in a ptrace stop, and fail if it has just been killed. */
bool registers_fetch(tid_t tid, struct registers *out);
bool registers_store(tid_t tid, const struct registers *registers);

target_addr registers_pc(const struct registers *registers);
void registers_set_pc(struct registers *registers, target_addr pc);
target_addr registers_sp(const struct registers *registers);
void registers_set_sp(struct registers *registers, target_addr sp);

/* The address through which stubs find the thread's ring. */
target_addr registers_ring(const struct registers *registers);
void registers_set_ring(struct registers *registers, target_addr ring);

/* False while the thread runs 32-bit code. */
bool registers_are_native(const struct registers *registers);

/* At a function's entry: its integer argument number `index`, from 0 to 5. */
uint64_t registers_argument(const struct registers *registers, unsigned index);

/* The system call that the thread is in or has just left, or -1. */
long registers_syscall(const struct registers *registers);
uint64_t registers_syscall_argument(const struct registers *registers, unsigned index);
void registers_set_syscall_argument(struct registers *registers, unsigned index, uint64_t value);

/* Of a system call or a function. */
int64_t registers_result(const struct registers *registers);
void registers_set_result(struct registers *registers, int64_t result);

/* Reads the target's memory. False if any of it cannot be read. */
typedef bool memory_reader(void *context, target_addr address, void *out, size_t size);

/* Whether the PC is just past a native system call instruction. The number of the last call stays
 * in the registers after the kernel has moved the PC back to repeat it, or on to a handler. */
bool registers_follow_syscall(const struct registers *registers, memory_reader *read,
                              void *context);

/* On the way out of a system call: runs its instruction again, for the call `number`. */
void registers_repeat_syscall(struct registers *registers, long number);

/* At a system call's entry stop: the call does not run, and leaves the result as it was set. */
void registers_skip_syscall(struct registers *registers);
