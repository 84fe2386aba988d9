/* A stopped thread's registers, by what they are for. */
#pragma once

#include "arch/machine.h"
#include "base/types.h"

/* Reads the target's memory. False if any of it cannot be read. */
typedef bool memory_reader(void *context, target_addr address, void *out, size_t size);

/* Writes to it, even where the program cannot. */
typedef bool memory_writer(void *context, target_addr address, const void *bytes, size_t size);

struct ring_directory;

/* A thread, and what is known of it beyond its present stop. */
struct register_file {
    tid_t tid;
    struct stop_history *history;
    struct ring_directory *directory; /* Of its address space. May be NULL. */
    memory_reader *read;
    void *context;
};

/* These two need a thread that is in a ptrace stop, and fail if it has just been killed. Every
 * machine shows a system call in the same way. From its entry stop until the thread runs its next
 * instruction, the PC is past it, and its number and arguments are known. A result such as
 * -ERESTARTSYS says that the call will be made again. */
bool registers_fetch(struct register_file file, struct registers *out);
bool registers_store(struct register_file file, const struct registers *registers);

/* Call it once the registers with which a signal is delivered are stored. True if the call that
 * they are to repeat must fail with EINTR should a handler run, and the kernel will not see to
 * that. */
bool registers_before_signal(struct stop_history *history, const struct registers *registers);

/* Call it at the stop that finds the thread at the first instruction of that signal's handler. */
void registers_enter_handler(struct stop_history *history);

/* Whether they can be told right only if the thread stops at each system call for now. */
bool registers_need_syscall_stops(const struct stop_history *history);

/* Whether the kernel may be about to go on with the call by restart_syscall, though the result does
 * not say so. The call's next entry stop shows that. */
bool registers_may_hide_restart(const struct registers *registers);

/* What a system call takes from a thread beyond its general registers, and may be in use: on arm64,
 * the scalable vectors. It is NULL if there is none. The caller frees it. */
struct lost_registers *registers_keep_lost(tid_t tid);
void registers_put_back(tid_t tid, struct lost_registers *lost);

target_addr registers_pc(const struct registers *registers);
void registers_set_pc(struct registers *registers, target_addr pc);
target_addr registers_sp(const struct registers *registers);
void registers_set_sp(struct registers *registers, target_addr sp);

/* The address through which stubs find the thread's ring, or 0. Where no register is free for
 * that, it stands for the thread's entry in the ring directory. */
target_addr registers_ring(const struct registers *registers);
void registers_set_ring(struct registers *registers, target_addr ring);

/* False while the thread runs 32-bit code. */
bool registers_are_native(const struct registers *registers);

/* At a function's entry: its integer argument number `index`, from 0 to 5. */
uint64_t registers_argument(const struct registers *registers, unsigned index);

/* The same for a function of Go 1.17 or later (1.18 on arm64), from 0 to 2. */
uint64_t registers_go_argument(const struct registers *registers, unsigned index);

/* The system call that the thread is in or has just left, or -1. */
long registers_syscall(const struct registers *registers);
uint64_t registers_syscall_argument(const struct registers *registers, unsigned index);
void registers_set_syscall_argument(struct registers *registers, unsigned index, uint64_t value);

/* Just before a system call instruction: the call that it will make. */
long registers_next_syscall(const struct registers *registers);

/* Of a system call or a function. */
int64_t registers_result(const struct registers *registers);
void registers_set_result(struct registers *registers, int64_t result);

/* Whether the PC is just past a native system call instruction. The number of the last call stays
 * in the registers after the kernel has moved the PC back to repeat it, or on to a handler. */
bool registers_follow_syscall(const struct registers *registers, memory_reader *read,
                              void *context);

/* On the way out of a system call: runs its instruction again, for the call `number`. */
void registers_repeat_syscall(struct registers *registers, long number);

/* At a system call's entry stop: the call does not run, and leaves the result as it was set. */
void registers_skip_syscall(struct registers *registers);
