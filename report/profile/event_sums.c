#include "report/profile/event_sums.h"

#include <sys/param.h>

#include "base/memory.h"
#include "report/profile/events.h"
#include "report/profile/latency.h"

/* Shorter calls are left out of the times by thread, which only serve to find long waits. In
 * nanoseconds or in ticks. */
#define LEAST_WAIT 100000

struct open_call {
    struct call_timer timer;
    bool has_start; /* Its start was seen, and has a time. */
};

struct summing {
    const struct profile *profile;
    struct event_sums *sums;
    struct tally_record *latency;  /* By function, or NULL. */
    uint32_t *open_calls;          /* By function: how often it is on the stack. */
    ARRAY(struct open_call) stack; /* One for its bottom, then one for each call. */
};

static void add_whole_call(struct tally_record *tally, uint64_t ns)
{
    tally->min_ticks = tally->durations.size ? MIN(tally->min_ticks, ns) : ns;
    tally->max_ticks = MAX(tally->max_ticks, ns);
    durations_add(&tally->durations, ns, 1);
}

static void add_time(struct summing *summing, uint32_t thread, const struct call_event *event)
{
    const struct profile_arc *arc = &summing->profile->arcs.items[event->arc];
    uint32_t *open_calls = &summing->open_calls[arc->callee];
    if (event_enters(event)) {
        struct open_call *call = array_extend(&summing->stack, 1);
        call_timer_start(&call->timer, event->ns);
        call->has_start = event->step == STEP_CALL && event->timed;
        ++*open_calls;
        return;
    }
    struct open_call *call = &summing->stack.items[--summing->stack.count];
    struct call_time time = call_timer_stop(&call->timer, &call[-1].timer, event->ns);
    time_sums_add(&summing->sums->times.items[event->arc], time, open_calls);
    if (time.elapsed >= LEAST_WAIT)
        thread_times_add(&summing->sums->thread_times, summing->profile,
                         &(struct tally_record){.thread = thread,
                                                .arc = event->arc,
                                                .self_ticks = time.self,
                                                .total_ticks = *open_calls ? 0 : time.elapsed});
    if (summing->latency && call->has_start && event->step == STEP_RETURN && event->timed &&
        !event->is_bound && arc->caller != CALLER_UNKNOWN)
        add_whole_call(&summing->latency[arc->callee], time.elapsed);
}

/* Adds the thread's chunks from the first that was not summed up to `end`. */
static void add_thread(struct summing *summing, struct event_reader *reader, uint32_t thread,
                       size_t end)
{
    const struct run_record *run = &profile_recording_of(summing->profile, thread)->run;
    struct summed_thread *summed = &summing->sums->threads.items[thread];
    if (summed->chunks >= end)
        return;
    uint64_t calls = 0, *arc_calls = summing->sums->calls.items;
    const struct call_event *events;
    events_start_between(reader, thread, summed->chunks, end);
    for (size_t count; (count = events_read(reader, &events));) {
        uint64_t before = calls;
        for (size_t i = 0; i < count; i++) {
            arc_calls[events[i].arc] += events[i].step == STEP_CALL;
            calls += events[i].step == STEP_CALL;
        }
        for (size_t i = 0; i < count && (run->timed || run->stamped); i++)
            add_time(summing, thread, &events[i]);
        if (calls != before || run->timed)
            time_span_widen(&summing->sums->reach, events_span(reader));
    }
    *summed = (struct summed_thread){summed->calls + calls, end};
}

/* The last chunk that a replay can begin with, of those that begin no later than the first one
 * after `checkpoint`. */
static size_t last_start(const struct profile_thread *thread, uint64_t checkpoint)
{
    size_t chunk = array_count_up_to(&thread->event_chunks, offset, checkpoint);
    while (chunk &&
           (chunk == thread->event_chunks.count || !thread->event_chunks.items[chunk].stands_alone))
        chunk--;
    return chunk;
}

#define EXTEND_WITH_ZEROS(array, total)                                                            \
    do {                                                                                           \
        size_t more = (total) - (array)->count;                                                    \
        memset(array_extend(array, more), 0, more * sizeof *(array)->items);                       \
    } while (0)

#define TO_THE_END UINT64_MAX

/* Adds each thread's chunks up to its last_start at `checkpoint`, or TO_THE_END. */
static struct error *replay(const struct profile *profile, uint64_t checkpoint,
                            struct event_sums *sums, struct tally_record *latency)
{
    EXTEND_WITH_ZEROS(&sums->calls, profile->arcs.count);
    EXTEND_WITH_ZEROS(&sums->times, profile->arcs.count);
    EXTEND_WITH_ZEROS(&sums->threads, profile->threads.count);
    AUTO_FREE uint32_t *open_calls = memory_alloc(profile->functions.count, sizeof *open_calls);
    struct summing summing = {profile, sums, latency, .open_calls = open_calls};
    array_push(&summing.stack, (struct open_call){0});
    struct event_reader *reader = events_open(profile, NULL);
    if (sums->in_ticks)
        events_want_ticks(reader);
    for (uint32_t i = array_last(&profile->recordings)->first_thread; i < profile->threads.count;
         i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        if (thread->selected)
            add_thread(&summing, reader, i,
                       checkpoint == TO_THE_END ? thread->event_chunks.count
                                                : last_start(thread, checkpoint));
    }
    array_free(&summing.stack);
    return events_close(reader);
}

static void add_to_profile(const struct event_sums *sums, struct profile *profile,
                           struct time_span *reach)
{
    const struct profile_recording *recording = array_last(&profile->recordings);
    for (uint32_t i = recording->first_thread; i < profile->threads.count; i++)
        profile->threads.items[i].calls = sums->threads.items[i].calls;
    uint64_t scale = sums->in_ticks ? tick_scale(&recording->run) : UNIT_SCALE;
    AUTO_FREE struct time_sums *so_far = memory_alloc(profile->functions.count, sizeof *so_far);
    for (size_t i = 0; i < profile->arcs.count; i++) {
        struct profile_arc *arc = &profile->arcs.items[i];
        struct time_sums time = recording->run.timed ? sums->times.items[i] : (struct time_sums){0};
        arc->calls += sums->calls.items[i];
        arc->self_ns += ticks_add_as_ns(&so_far[arc->callee].self, time.self, scale);
        arc->total_ns += ticks_add_as_ns(&so_far[arc->callee].total, time.total, scale);
    }
    waiting_mark_threads(profile, &sums->thread_times, scale);
    time_span_widen(reach, sums->reach);
}

struct error *event_sums_add(struct profile *profile, bool with_latency, struct time_span *reach)
{
    CLEANUP(event_sums_free) struct event_sums sums = {.reach = *reach};
    AUTO_FREE struct tally_record *latency =
        with_latency ? memory_alloc(profile->functions.count, sizeof *latency) : NULL;
    struct error *error = replay(profile, TO_THE_END, &sums, latency);
    if (!error)
        add_to_profile(&sums, profile, reach);
    for (size_t i = 0; i < profile->functions.count && latency; i++) {
        if (!error && latency[i].durations.size)
            latency_add(&profile->functions.items[i], &latency[i], UNIT_SCALE);
        durations_free(&latency[i].durations);
    }
    return error;
}

/* A call that is open where the settled sums end is timed in two stretches, which add up. */
struct error *event_sums_add_growing(struct profile *profile, struct event_sums *settled,
                                     uint64_t checkpoint, struct time_span *reach)
{
    settled->in_ticks = true;
    struct error *error = replay(profile, checkpoint, settled, NULL);
    if (error) {
        event_sums_free(settled);
        return error;
    }
    CLEANUP(event_sums_free) struct event_sums sums = *settled;
    array_unshare(&sums.calls);
    array_unshare(&sums.times);
    array_unshare(&sums.threads);
    sums.thread_times = thread_times_copy(&settled->thread_times);
    TRY(replay(profile, TO_THE_END, &sums, NULL));
    add_to_profile(&sums, profile, reach);
    return NULL;
}

void event_sums_free(struct event_sums *sums)
{
    array_free(&sums->calls);
    array_free(&sums->times);
    array_free(&sums->threads);
    thread_times_free(&sums->thread_times);
    *sums = (struct event_sums){0};
}
