#include "report/slow/idle.h"

#include <sys/param.h>

#include "base/memory.h"

/* Not poll, select, read or futex: those are as often a request's wait for an answer. */
static bool waits_for_work(const char *system_call)
{
    static const char *const calls[] = {"accept",        "accept4",        "epoll_pwait",
                                        "epoll_pwait2",  "epoll_wait",     "pause",
                                        "rt_sigsuspend", "rt_sigtimedwait"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (!strcmp(system_call, calls[i]))
            return true;
    return false;
}

static void add_sample(void *context, const struct timed_sample *sample)
{
    idle_spans *spans = (idle_spans *)context + sample->thread;
    if (sample->state == SAMPLE_BLOCKED && sample->waits_in && waits_for_work(sample->waits_in))
        array_push(spans, (struct idle_span){sample->from_ns, sample->to_ns, 0});
}

static int compare_spans(const void *left, const void *right)
{
    return COMPARE(((const struct idle_span *)left)->from_ns,
                   ((const struct idle_span *)right)->from_ns);
}

struct error *idle_read(const struct profile *profile, idle_spans **by_thread)
{
    *by_thread = memory_alloc(profile->threads.count, sizeof **by_thread);
    array_each(recording, &profile->recordings)
        TRY(timed_samples_visit(profile, recording,
                                profile->has_window ? profile->window
                                                    : (struct time_span){0, UINT64_MAX},
                                add_sample, *by_thread));
    for (size_t thread = 0; thread < profile->threads.count; thread++) {
        uint64_t sum = 0;
        array_sort(&(*by_thread)[thread], compare_spans);
        array_each(span, &(*by_thread)[thread]) {
            span->before_ns = sum;
            sum += span->to_ns - span->from_ns;
        }
    }
    return NULL;
}

static uint64_t idle_ns_until(const idle_spans *spans, uint64_t ns)
{
    size_t begun = array_count_up_to(spans, from_ns, ns);
    const struct idle_span *last = begun ? &spans->items[begun - 1] : NULL;
    return last ? last->before_ns + MIN(ns, last->to_ns) - last->from_ns : 0;
}

uint64_t idle_ns_within(const idle_spans *spans, struct time_span span)
{
    return idle_ns_until(spans, span.to_ns) - idle_ns_until(spans, span.from_ns);
}

void idle_free(const struct profile *profile, idle_spans *by_thread)
{
    for (size_t thread = 0; by_thread && thread < profile->threads.count; thread++)
        array_free(&by_thread[thread]);
    free(by_thread);
}
