/* Stops all threads of an address space, carries out its pending change, and lets them run again.
 * Nothing here blocks: threads join an all-stop one by one as their stops come in, so one that is
 * slow to stop holds up nothing but the change to its own space. */
#pragma once

#include "launcher/control/tracer.h"

/* Sets this pending change in every space. */
void all_stop_change_all(struct tracer *tracer, enum change_kind kind);

/* At every stop of the thread. */
void all_stop_note_stop(struct task *task);

/* Whether the thread's space is waiting for it to stop. */
bool all_stop_wants(const struct task *task);

/* Keeps a thread that is at rest stopped, if it is wanted and can be kept. Returns whether it is.
 */
bool all_stop_take(struct task *task);

/* Interrupts the threads that are wanted, and carries out the change of each space whose threads
 * have all stopped. */
void all_stop_step(struct tracer *tracer);

/* Whether all_stop_step has more to do at once, so that the launcher must not nap. */
bool all_stop_has_work(const struct tracer *tracer);
