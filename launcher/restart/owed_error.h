/* A transfer that has moved some bytes returns their count, and leaves a socket's error for the
 * next call. What is left of a cut transfer takes that error itself, so the thread's next call on
 * the socket is made to fail with it. A SIGPIPE that comes with the error is early too. */
#pragma once

#include "launcher/restart/cut_call.h"

struct owed_error {
    int fd;
    int64_t result;
    unsigned calls_left; /* For how many more system calls it is kept. 0 if there is none. */
    bool early_sigpipe;  /* The thread's next SIGPIPE is one that the remainder has raised. */
};

/* What is owed after the remainder of a transfer on a socket has ended with `result`. */
struct owed_error owed_error_after(const struct thread *thread, const struct cut_call *call,
                                   int64_t result);

/* At the entry stop of each of the thread's system calls, while calls_left is not 0. */
void owed_error_at_entry(struct owed_error *owed, struct thread *thread);
