#include "report/profile/event_sums.h"

#include <sys/param.h>

#include "base/memory.h"
#include "report/profile/events.h"
#include "report/profile/latency.h"
#include "report/profile/waiting.h"
#include "report/recording/call_time.h"

/* The scale of ticks that are nanoseconds already. */
#define NS_SCALE (UINT64_C(1) << 32)

/* Shorter calls are left out of the times by thread, which only serve to find long waits. */
#define LEAST_WAIT_NS (100 * NS_PER_US)

struct open_call {
    struct call_timer timer;
    bool has_start; /* Its start was seen, and has a time. */
};

struct summing {
    const struct profile *profile;
    uint64_t *calls;               /* By arc. */
    struct time_sums *times;       /* By arc. */
    struct tally_record *latency;  /* By function. */
    uint32_t *open_calls;          /* By function: how often it is on the stack. */
    ARRAY(struct open_call) stack; /* One for its bottom, then one for each call. */
    struct time_span reach;
    struct thread_times thread_times;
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
    time_sums_add(&summing->times[event->arc], time, open_calls);
    if (time.elapsed >= LEAST_WAIT_NS)
        thread_times_add(&summing->thread_times, summing->profile,
                         &(struct tally_record){.thread = thread,
                                                .arc = event->arc,
                                                .self_ticks = time.self,
                                                .total_ticks = *open_calls ? 0 : time.elapsed});
    if (call->has_start && event->step == STEP_RETURN && event->timed && !event->is_bound &&
        arc->caller != CALLER_UNKNOWN)
        add_whole_call(&summing->latency[arc->callee], time.elapsed);
}

/* Returns the thread's calls. */
static uint64_t add_thread(struct summing *summing, struct event_reader *reader, uint32_t thread)
{
    const struct run_record *run = &profile_recording_of(summing->profile, thread)->run;
    uint64_t calls = 0, *arc_calls = summing->calls;
    const struct call_event *events;
    events_start(reader, thread);
    for (size_t count; (count = events_read(reader, &events));) {
        uint64_t before = calls;
        for (size_t i = 0; i < count; i++) {
            arc_calls[events[i].arc] += events[i].step == STEP_CALL;
            calls += events[i].step == STEP_CALL;
        }
        for (size_t i = 0; i < count && (run->timed || run->stamped); i++)
            add_time(summing, thread, &events[i]);
        if (calls != before || run->timed)
            time_span_widen(&summing->reach, events_span(reader));
    }
    return calls;
}

static void add_to_profile(const struct summing *summing, struct profile *profile,
                           bool with_latency)
{
    bool timed = array_last(&profile->recordings)->run.timed;
    for (size_t i = 0; i < profile->arcs.count; i++) {
        profile->arcs.items[i].calls += summing->calls[i];
        profile->arcs.items[i].self_ns += timed ? summing->times[i].self : 0;
        profile->arcs.items[i].total_ns += timed ? summing->times[i].total : 0;
    }
    for (size_t i = 0; i < profile->functions.count && with_latency; i++)
        if (summing->latency[i].durations.size)
            latency_add(&profile->functions.items[i], &summing->latency[i], NS_SCALE);
}

struct error *event_sums_add(struct profile *profile, bool with_latency, struct time_span *reach)
{
    const struct profile_recording *recording = array_last(&profile->recordings);
    AUTO_FREE uint64_t *arc_calls = memory_alloc(profile->arcs.count, sizeof *arc_calls);
    AUTO_FREE struct time_sums *times = memory_alloc(profile->arcs.count, sizeof *times);
    AUTO_FREE struct tally_record *latency =
        memory_alloc(profile->functions.count, sizeof *latency);
    AUTO_FREE uint32_t *open_calls = memory_alloc(profile->functions.count, sizeof *open_calls);
    AUTO_FREE uint64_t *calls = memory_alloc(profile->threads.count, sizeof *calls);
    struct summing summing = {profile, arc_calls, times, latency, open_calls, .reach = *reach};
    array_push(&summing.stack, (struct open_call){0});
    struct event_reader *reader = events_open(profile, NULL);
    for (uint32_t thread = recording->first_thread; thread < profile->threads.count; thread++)
        if (profile->threads.items[thread].selected)
            calls[thread] = add_thread(&summing, reader, thread);
    array_free(&summing.stack);
    struct error *error = events_close(reader);
    if (!error) {
        for (uint32_t thread = recording->first_thread; thread < profile->threads.count; thread++)
            profile->threads.items[thread].calls = calls[thread];
        add_to_profile(&summing, profile, with_latency);
        waiting_mark_threads(profile, &summing.thread_times, NS_SCALE);
        *reach = summing.reach;
    }
    thread_times_free(&summing.thread_times);
    for (size_t i = 0; i < profile->functions.count; i++)
        durations_free(&latency[i].durations);
    return error;
}
