#include "report/profile/unfinished.h"

#include <sys/param.h>

#include "base/memory.h"
#include "report/profile/events.h"
#include "report/recording/call_time.h"

struct arc_sum {
    uint64_t calls;
    struct time_sums ns;
};

struct summing {
    const struct profile *profile;
    struct arc_sum *arcs;
    uint32_t *open_calls;            /* By function: how often it is on the stack. */
    ARRAY(struct call_timer) timers; /* One for the bottom of the stack, then one for each call. */
    uint64_t latest_ns;
};

static void add_event(struct summing *summing, const struct call_event *event)
{
    struct arc_sum *sum = &summing->arcs[event->arc];
    uint32_t *open_calls = &summing->open_calls[summing->profile->arcs.items[event->arc].callee];
    if (event_enters(event)) {
        call_timer_start(array_extend(&summing->timers, 1), event->ns);
        sum->calls += event->step == STEP_CALL;
        ++*open_calls;
    } else {
        struct call_timer *timer = &summing->timers.items[--summing->timers.count];
        time_sums_add(&sum->ns, call_timer_stop(timer, timer - 1, event->ns), open_calls);
    }
    summing->latest_ns = MAX(summing->latest_ns, event->ns);
}

/* Returns the thread's calls. */
static uint64_t add_thread(struct summing *summing, struct event_reader *reader, uint32_t thread)
{
    uint64_t calls = 0;
    const struct call_event *events;
    events_start(reader, thread);
    for (size_t count; (count = events_read(reader, &events));)
        for (size_t i = 0; i < count; i++) {
            add_event(summing, &events[i]);
            calls += events[i].step == STEP_CALL;
        }
    return calls;
}

bool unfinished_sum_events(struct profile *profile, uint32_t first_thread)
{
    AUTO_FREE struct arc_sum *arcs = memory_alloc(profile->arcs.count, sizeof *arcs);
    AUTO_FREE uint32_t *open_calls = memory_alloc(profile->functions.count, sizeof *open_calls);
    AUTO_FREE uint64_t *calls = memory_alloc(profile->threads.count, sizeof *calls);
    struct summing summing = {.profile = profile, .arcs = arcs, .open_calls = open_calls};
    array_push(&summing.timers, (struct call_timer){0});
    struct event_reader *reader = events_open(profile, NULL);
    for (uint32_t thread = first_thread; thread < profile->threads.count; thread++)
        if (profile->threads.items[thread].selected)
            calls[thread] = add_thread(&summing, reader, thread);
    array_free(&summing.timers);
    struct error *error = events_close(reader);
    if (error) {
        error_free(error);
        return false;
    }
    for (uint32_t thread = first_thread; thread < profile->threads.count; thread++)
        profile->threads.items[thread].calls = calls[thread];
    /* Events are also written between checkpoints. */
    struct run_record *run = &array_last(&profile->recordings)->run;
    run->wall_ns = MAX(run->wall_ns, summing.latest_ns);
    for (size_t i = 0; i < profile->arcs.count; i++) {
        profile->arcs.items[i].calls += arcs[i].calls;
        profile->arcs.items[i].self_ns += arcs[i].ns.self;
        profile->arcs.items[i].total_ns += arcs[i].ns.total;
    }
    return true;
}
