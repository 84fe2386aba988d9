/* One run of the launcher: the loop that waits for stops, drains rings and keeps time. It is a
 * single thread, so that nothing needs a lock and the program has every other core. */
#pragma once

#include "launcher/control/options.h"
#include "launcher/control/service.h"
#include "launcher/control/signal_forwarding.h"
#include "launcher/control/standard_error.h"
#include "launcher/control/tracer.h"
#include "launcher/drain/pace.h"

struct session {
    const struct options *options;
    struct tracer tracer;
    struct service service; /* Zeroed unless attaching. */
    struct forwarding forwarding;
    struct standard_error standard_error;
    struct run_record run;
    sigset_t signals;       /* Blocked, and waited for. */
    uint64_t checkpoint_ns; /* When the next one is due. */
    uint64_t end_ns;        /* When --duration is over. 0 until the probes are in. */
    uint64_t limits_ns;     /* When the limits on address space are next read. */
    struct pace pace;
    bool ending;        /* Everything is being detached. */
    uint64_t looked_ns; /* When stops were last looked for. */
};

/* Blocks the signals that the session waits for. `before` gets the mask that the launcher had. */
void session_block_signals(struct session *session, sigset_t *before);

/* Readies the tracer for the target `pid`. */
void session_start(struct session *session, struct options *options,
                   struct recording_writer *writer, struct text_logs *text_logs, pid_t pid,
                   const char *command);

/* Returns when nothing is traced any more. */
void session_run(struct session *session);

/* Finishes the recording, and frees all but the forwarding, which a detached program still needs.
 */
MUST_CHECK struct error *session_finish(struct session *session);

void session_end(struct session *session);
