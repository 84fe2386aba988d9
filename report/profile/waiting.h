/* Finds the threads that only wait, such as a server's idle helpers. Timestamps give each of them
 * the whole length of the run, which would put their functions ahead of those that do the work. */
#pragma once

#include "base/index_map.h"
#include "report/profile/profile.h"

struct thread_time {
    uint32_t thread, function;
    uint64_t self_ticks, total_ticks;
};

/* The timed ticks of each function on each thread of one recording. A zeroed one is empty. */
struct thread_times {
    ARRAY(struct thread_time) sums;
    struct index_map index;
};

/* The tally has the profile's thread and arc. */
void thread_times_add(struct thread_times *times, const struct profile *profile,
                      const struct tally_record *tally);

/* Sets `only_waits` in the threads of the recording that was loaded last, and adds to the
 * `waiting_` times of their functions. A tick is `scale` long (see tick_scale). */
void waiting_mark_threads(struct profile *profile, const struct thread_times *times,
                          uint64_t scale);

/* `times` must not change while the copy is in use. */
struct thread_times thread_times_copy(const struct thread_times *times);

/* Leaves it empty. */
void thread_times_free(struct thread_times *times);

/* Whether most of the function's time is on such threads. */
static inline bool function_only_waits(const struct profile_function *function)
{
    return function->waiting_total_ns > function->total_ns / 2;
}

/* The innermost function of the program itself on a thread's stack: the C library's wrapper says
 * nothing new. */
uint32_t waiting_program_function(const struct profile *profile, uint32_t thread_index,
                                  uint32_t frame);
