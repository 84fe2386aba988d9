#include "report/profile/unfinished.h"

#include <sys/param.h>

#include "base/memory.h"
#include "report/profile/events.h"

struct arc_sum {
    uint64_t calls, self_ns, total_ns;
};

struct open_call {
    uint32_t arc;
    uint64_t start_ns;
};

struct summing {
    const struct profile *profile;
    struct arc_sum *arcs;
    uint32_t *depths; /* By function: how often it is on the stack. */
    ARRAY(struct open_call) stack;
    uint64_t last_ns, latest_ns;
};

static void add_event(struct summing *summing, const struct call_event *event)
{
    if (summing->stack.count)
        summing->arcs[array_last(&summing->stack)->arc].self_ns += event->ns - summing->last_ns;
    summing->last_ns = event->ns;
    struct arc_sum *sum = &summing->arcs[event->arc];
    uint32_t *depth = &summing->depths[summing->profile->arcs.items[event->arc].callee];
    if (event_enters(event)) {
        array_push(&summing->stack, (struct open_call){event->arc, event->ns});
        sum->calls += event->step == STEP_CALL;
        ++*depth;
    } else if (summing->stack.count) {
        uint64_t start_ns = summing->stack.items[--summing->stack.count].start_ns;
        sum->total_ns += --*depth ? 0 : event->ns - start_ns;
    }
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
    summing->latest_ns = MAX(summing->latest_ns, summing->last_ns);
    return calls;
}

bool unfinished_sum_events(struct profile *profile, uint32_t first_thread)
{
    AUTO_FREE struct arc_sum *arcs = memory_alloc(profile->arcs.count, sizeof *arcs);
    AUTO_FREE uint32_t *depths = memory_alloc(profile->functions.count, sizeof *depths);
    AUTO_FREE uint64_t *calls = memory_alloc(profile->threads.count, sizeof *calls);
    struct summing summing = {.profile = profile, .arcs = arcs, .depths = depths};
    struct event_reader *reader = events_open(profile, NULL);
    for (uint32_t thread = first_thread; thread < profile->threads.count; thread++)
        if (profile->threads.items[thread].selected)
            calls[thread] = add_thread(&summing, reader, thread);
    array_free(&summing.stack);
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
        profile->arcs.items[i].self_ns += arcs[i].self_ns;
        profile->arcs.items[i].total_ns += arcs[i].total_ns;
    }
    return true;
}
