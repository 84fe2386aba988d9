/* Handles each stop of a traced thread, and decides how it goes on. */
#pragma once

#include "launcher/control/tracer.h"
#include "launcher/target/stop.h"

void dispatch_stop(struct tracer *tracer, tid_t tid, struct stop stop);

/* Lets a thread go on that is held or in an all-stop, unless there is still a reason to keep it. */
void dispatch_release(struct tracer *tracer, struct task *task);

/* Lets a held thread go on that throttle_next has chosen. */
void dispatch_admit(struct tracer *tracer, struct task *task);

/* After drain_step has read the thread's ring: lets it wait for a core, or sees to its request. */
void dispatch_after_drain(struct tracer *tracer, struct task *task);

/* Interrupts the threads whose restarted calls have timed out. Returns when to call it again. */
uint64_t dispatch_deadlines(struct tracer *tracer, uint64_t now_ns);
