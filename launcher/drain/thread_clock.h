/* Under --times, keeps the time that the launcher takes from a thread off the clock of its shadow
 * stack: its stops, its requests, and its waits for a core. Under --slow, they only tell of long
 * stops. Otherwise they do nothing. */
#pragma once

#include "launcher/drain/thread_events.h"

bool thread_has_clock(const struct thread_events *events);

/* Whether it has one, and would want a core most of the time without probes too. */
bool thread_clock_is_busy(const struct thread_events *events);

/* The thread has got its shadow stack. */
void thread_clock_start(struct thread_events *events);

/* It has stopped, and its `delays` say when. */
void thread_clock_at_stop(struct thread_events *events);

/* An interrupt has stopped it in the middle of a probe's work. */
void thread_clock_in_probe(struct thread_events *events);

/* An interrupt has stopped it outside all stubs. */
void thread_clock_in_program(struct thread_events *events);

/* It was stopped in a request, so it has done nothing since it made that. */
void thread_clock_at_request(struct thread_events *events);

/* Its request is about to be answered while it runs. Its ring has been drained. */
void thread_clock_before_answer(struct thread_events *events);

/* It is about to be resumed. */
void thread_clock_before_resume(struct thread_events *events);

/* The launcher lost its core after that call, so the stop has lasted until now. */
void thread_clock_resumed_late(struct thread_events *events);

/* The tick up to which the thread has run. */
uint64_t thread_clock_last_tick(const struct thread_events *events);
