/* Runs system calls in a stopped thread, and leaves it as it was. */
#pragma once

#include <limits.h>

#include "arch/remote_call.h"
#include "launcher/target/seccomp.h"
#include "launcher/target/space.h"
#include "launcher/target/thread.h"

#define INJECT_MAX_QUEUED 8

/* The most that inject_constant and inject_bytes take. */
#define INJECT_MAX_CONSTANT 64
#define INJECT_MAX_BYTES (PATH_MAX + 64)

struct injection {
    struct thread *thread;
    bool at_exec; /* The thread is at its exec stop, not at one from thread_interrupt. */

    enum {
        INJECTION_UNTRIED,
        INJECTION_READY,
        INJECTION_REFUSED, /* No call is safe, or the code cannot be written. */
        INJECTION_LOST,    /* The thread has died, or is detached. */
    } state;
    struct registers saved;
    struct lost_registers *lost;
    uint64_t signal_mask;
    bool owes_sigstop;  /* A SIGSTOP came meanwhile, and is sent again at the end. */
    int signal_in_hand; /* One that the thread had stopped for before it was blocked, or 0. */
    bool is_unwritable; /* The code for the calls could not be written. */
    seccomp_filters filters;
    target_addr code; /* Where the code for the calls is, in the vDSO. */

    /* Set it where the thread dies with the launcher. At an exec, calls then end in a trap, which
     * takes one stop for any number of them in place of two for each. */
    bool may_trap;
    struct remote_step queued[INJECT_MAX_QUEUED];
    size_t queued_count;
    int64_t queue_failure;
};

/* Declares an injection that ends with its scope. It costs nothing until the first call. Needs the
 * space's maps to have been read. */
#define INJECTION(name, on, is_at_exec)                                                            \
    CLEANUP(inject_end) struct injection name = {.thread = (on), .at_exec = (is_at_exec)}

/* Returns the call's result: a negative errno on failure, which is -EPERM where a seccomp filter
 * might have killed the thread, -EROFS if its code cannot be written, and -ESRCH if it has died. */
int64_t inject_call(struct injection *injection, struct remote_call call);

#define INJECT(injection, number, ...)                                                             \
    inject_call(injection, (struct remote_call){number, {__VA_ARGS__}})

/* For a call that is all but sure to return `expected`. It may be put off, and taken to have done
 * so until inject_flush says otherwise. */
int64_t inject_expecting(struct injection *injection, int64_t expected, struct remote_call call);

#define INJECT_EXPECTING(injection, expected, number, ...)                                         \
    inject_expecting(injection, (int64_t)(expected), (struct remote_call){number, {__VA_ARGS__}})

/* Makes the calls that were put off. Returns 0, or the negative errno of the first that failed. */
int64_t inject_flush(struct injection *injection);

/* Copies data that the next call only reads into the process, and returns its address. */
target_addr inject_constant(struct injection *injection, const void *bytes, size_t size);

/* The same for data that is larger, or that the call writes. It goes on the thread's stack, so the
 * thread must be where its stack pointer is sure to be one: at an exec, or at a function's entry.
 */
target_addr inject_bytes(struct injection *injection, const void *bytes, size_t size);

/* A constant if the text is short enough, and otherwise as inject_bytes. */
target_addr inject_string(struct injection *injection, const char *text);

/* If a launcher was killed during an injection, copies the code that it left, and returns its
 * address. Otherwise 0. No thread may be in that code when the next injection begins. */
target_addr inject_find_stale_code(struct space *space, struct remote_code *code);

/* Removes that code. */
void inject_restore_vdso(struct space *space);

/* Detaches the thread, which then makes the call. If the call returns, the thread goes on as it
 * was. False if the thread is still traced. */
bool inject_and_detach(struct injection *injection, struct remote_call call);

void inject_end(struct injection *injection);
