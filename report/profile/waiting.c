#include "report/profile/waiting.h"

#include <sys/param.h>

#include "base/memory.h"

/* A thread only waits if it ran for under one part in this many of its time, and made no more than
 * that part of the busiest thread's calls, besides those of any thread's start and end. */
#define IDLE_SHARE 100
#define START_AND_END_CALLS 32

/* A thread that lives for fewer periods than this can run all along and have no sample. */
#define FEWEST_PERIODS 20

void thread_times_add(struct thread_times *times, const struct profile *profile,
                      const struct tally_record *tally)
{
    if (!tally->self_ticks && !tally->total_ticks)
        return;
    uint32_t function = profile->arcs.items[tally->arc].callee;
    uint32_t index = index_map_intern(
        &times->index, (struct index_key){.a = tally->thread, .b = function}, times->sums.count);
    if (index == times->sums.count)
        array_push(&times->sums,
                   (struct thread_time){.thread = tally->thread, .function = function});
    times->sums.items[index].self_ticks += tally->self_ticks;
    times->sums.items[index].total_ticks += tally->total_ticks;
}

void waiting_mark_threads(struct profile *profile, const struct thread_times *times, uint64_t scale)
{
    /* Without samples, a thread that computes in one long call would look the same. */
    const struct profile_recording *recording = array_last(&profile->recordings);
    if (!recording->run.timed || !recording->run.sample_hz || !times->sums.count)
        return;
    uint32_t first = recording->first_thread;
    uint64_t most_calls = 0;
    struct profile_thread *threads = profile->threads.items + first;
    size_t count = profile->threads.count - first;
    AUTO_FREE struct {
        uint64_t timed, running;
    } *ns = memory_alloc(count, sizeof *ns);
    for (size_t i = 0; i < count; i++)
        most_calls = MAX(most_calls, threads[i].calls);
    array_each(sum, &times->sums)
        ns[sum->thread - first].timed += ticks_to_ns(sum->self_ticks, scale);
    /* The recording's samples are the last ones. */
    for (size_t i = profile->samples.count; i-- && profile->samples.items[i].thread >= first;) {
        const struct profile_sample *sample = &profile->samples.items[i];
        ns[sample->thread - first].running += sample->waits_in ? 0 : sample->ns;
    }

    bool some_work = false;
    for (size_t i = 0; i < count; i++) {
        threads[i].only_waits =
            ns[i].timed >= FEWEST_PERIODS * NS_PER_S / recording->run.sample_hz &&
            ns[i].running < ns[i].timed / IDLE_SHARE &&
            threads[i].calls <= START_AND_END_CALLS + most_calls / IDLE_SHARE;
        some_work |= (ns[i].timed || threads[i].calls) && !threads[i].only_waits;
    }
    for (size_t i = 0; i < count; i++)
        threads[i].only_waits &= some_work;
    array_each(sum, &times->sums)
        if (profile->threads.items[sum->thread].only_waits) {
            struct profile_function *function = &profile->functions.items[sum->function];
            function->waiting_self_ns += ticks_to_ns(sum->self_ticks, scale);
            function->waiting_total_ns += ticks_to_ns(sum->total_ticks, scale);
        }
}

struct thread_times thread_times_copy(const struct thread_times *times)
{
    struct thread_times copy = {.index.under = &times->index};
    array_copy(&copy.sums, &times->sums);
    return copy;
}

void thread_times_free(struct thread_times *times)
{
    array_free(&times->sums);
    index_map_free(&times->index);
    *times = (struct thread_times){0};
}

uint32_t waiting_program_function(const struct profile *profile, uint32_t thread_index,
                                  uint32_t frame)
{
    const struct profile_thread *thread = &profile->threads.items[thread_index];
    uint32_t executable = profile->processes.items[thread->process].executable;
    for (uint32_t at = frame; at != NO_INDEX; at = profile->frames.items[at].parent) {
        uint32_t index = profile->frames.items[at].function;
        const struct profile_function *function = &profile->functions.items[index];
        if (function->module == executable || function->has_calls)
            return index;
    }
    return profile->frames.items[frame].function;
}
