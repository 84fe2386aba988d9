/* With --wall: sums the time that threads wait for each mutex, by its holder and the holder's
 * stack.
 *
 * Whenever a waiter is charged, the mutex says which thread holds it. The time is then owed by that
 * holder until its next sample. It goes to that sample's stack only if the holder has the mutex at
 * that very moment, and otherwise to no stack.
 *
 * Without --wall there is no `struct locks`. All calls here then take NULL, and do nothing. */
#pragma once

#include "launcher/features/sampling/stacks.h"

struct locks;

struct locks *locks_create(struct stacks *stacks, struct recording_writer *writer);

void locks_add_thread(struct locks *locks, const struct probed_thread *thread);
void locks_remove_thread(struct locks *locks, const struct thread *thread);

/* The thread has a new place, with this stack. `arguments` are those of its system call. */
void locks_set_place(struct locks *locks, const struct thread *thread,
                     const struct sample_place *place, const unwind_frames *frames,
                     const uint64_t *arguments);

/* Time was charged to the thread's place. */
void locks_charge(struct locks *locks, const struct thread *thread,
                  const struct sample_place *place, uint64_t ns);

/* The thread stands still for a sample. What it owes for mutexes that it has let go gets no stack.
 */
void locks_check_holder(struct locks *locks, const struct thread *thread);

/* What it still owes after that goes to the place of the sample. */
void locks_settle(struct locks *locks, const struct thread *thread,
                  const struct sample_place *place);

/* Both steps, for a thread that was found blocked after that many arrivals on a core. */
void locks_settle_blocked(struct locks *locks, struct thread *thread,
                          const struct sample_place *place, uint64_t arrivals);

/* Writes the sums. Those whose names are yet to come are kept, unless `all` is set, as it must be
 * before the tree of stacks is emptied. */
void locks_write(struct locks *locks, bool all);

/* Writes the rest, and frees it. All threads have been removed. */
void locks_finish(struct locks *locks);
