#include "report/slow/choice.h"

#include "base/memory.h"
#include "report/profile/latency.h"
#include "report/slow/idle.h"

/* The longest calls so far, with up to as many again that have not been sorted out. */
struct ranking {
    struct slow_choice choice;
    size_t most;
    uint64_t least_ns; /* A shorter call has no chance. */
};

struct open_call {
    struct call_event entry;
    struct slow_call outlier; /* The longest under it, unranked so far. Its `ns` is 0 for none. */
};

struct chooser {
    const struct profile *profile;
    struct ranking all, outliers;
    uint64_t *usual_ns; /* By function. NULL if outliers are not looked for. */
    idle_spans *idle;   /* By thread, likewise. */
    ARRAY(struct open_call) stack;
};

uint64_t slow_usual_ns(const struct profile_function *function)
{
    if (latency_has_percentiles(function))
        return latency_percentile(function, 500);
    return function->has_extremes && function->calls ? function->total_ns / function->calls
                                                     : UINT64_MAX;
}

static int compare_calls(const void *left, const void *right)
{
    const struct slow_call *a = left, *b = right;
    return COMPARE(b->ns, a->ns)
               ?: COMPARE(a->entry.run_ns, b->entry.run_ns)
               ?: COMPARE(a->entry.depth, b->entry.depth);
}

static void keep_first(struct slow_choice *choice, size_t count)
{
    while (choice->calls.count > count)
        call_values_release(choice->calls.items[--choice->calls.count].exit.values);
}

void slow_choice_free(struct slow_choice *choice)
{
    keep_first(choice, 0);
    array_free(&choice->calls);
}

static void sort_out(struct ranking *ranking)
{
    array_sort(&ranking->choice.calls, compare_calls);
    if (ranking->choice.calls.count < ranking->most)
        return;
    keep_first(&ranking->choice, ranking->most);
    ranking->least_ns = array_last(&ranking->choice.calls)->ns + 1;
}

static void rank(struct ranking *ranking, const struct slow_call *call)
{
    ranking->choice.candidates++;
    if (call->ns < ranking->least_ns)
        return;
    array_push(&ranking->choice.calls, *call);
    call_values_keep(call->exit.values);
    if (ranking->choice.calls.count == 2 * ranking->most)
        sort_out(ranking);
}

static void rank_outlier(struct chooser *chooser, const struct slow_call *call)
{
    if (call->ns)
        rank(&chooser->outliers, call);
}

/* An outlier is ranked only once it is known that no caller is an outlier because of it. */
static void hand_to_caller(struct chooser *chooser, const struct slow_call *outlier)
{
    struct slow_call *held = chooser->stack.count ? &array_last(&chooser->stack)->outlier : NULL;
    if (!held || held->ns >= outlier->ns) {
        rank_outlier(chooser, outlier);
        return;
    }
    rank_outlier(chooser, held);
    call_values_release(held->exit.values);
    *held = *outlier;
    call_values_keep(held->exit.values);
}

static void leave(struct chooser *chooser, uint32_t thread, const struct call_event *exit)
{
    const struct profile *profile = chooser->profile;
    const struct open_call *open = &chooser->stack.items[--chooser->stack.count];
    uint32_t function = profile->arcs.items[exit->arc].callee;
    bool timed = open->entry.timed && exit->timed && !profile->functions.items[function].count_only;
    struct slow_call call = {timed ? exit->ns - open->entry.ns : 0, thread, open->entry, *exit};
    if (timed)
        rank(&chooser->all, &call);
    if (!chooser->usual_ns || profile->threads.items[thread].only_waits)
        return;
    bool is_outlier =
        slow_stands_out(call.ns, chooser->usual_ns[function]) &&
        idle_ns_within(&chooser->idle[thread],
                       (struct time_span){call.entry.run_ns, exit->run_ns}) <= call.ns / 2;
    if (is_outlier && open->outlier.ns <= call.ns / 2)
        rank_outlier(chooser, &open->outlier);
    if (is_outlier || open->outlier.ns)
        hand_to_caller(chooser, is_outlier ? &call : &open->outlier);
    call_values_release(open->outlier.exit.values);
}

static void read_thread(struct chooser *chooser, struct call_filter *filter, uint32_t thread)
{
    const struct call_event *events;
    call_filter_start(filter, thread);
    for (size_t count; (count = call_filter_read(filter, &events));)
        for (const struct call_event *event = events; event < events + count; event++)
            if (event_enters(event)) {
                struct open_call *open = array_extend(&chooser->stack, 1);
                open->entry = *event;
                open->outlier.ns = 0;
                open->outlier.exit.values = NULL;
            } else {
                leave(chooser, thread, event);
            }
}

struct error *slow_choose(const struct profile *profile, const struct view *view, size_t most,
                          struct slow_choice *choice)
{
    *choice = (struct slow_choice){0};
    struct call_filter *filter;
    TRY(call_filter_open(profile, view, CALLS_ALONE, &filter));
    bool seeks_outliers = profile->run.timed && !profile->has_focus && !view->longer_than_ns;
    AUTO_FREE uint64_t *usual_ns =
        seeks_outliers ? memory_alloc(profile->functions.count, sizeof *usual_ns) : NULL;
    for (size_t i = 0; usual_ns && i < profile->functions.count; i++)
        usual_ns[i] = slow_usual_ns(&profile->functions.items[i]);

    struct chooser chooser = {.profile = profile,
                              .all = {.most = most},
                              .outliers = {.most = most, .choice.only_outliers = true},
                              .usual_ns = usual_ns};
    struct error *error = seeks_outliers ? idle_read(profile, &chooser.idle) : NULL;
    for (uint32_t thread = 0; thread < profile->threads.count && !error; thread++)
        if (profile->threads.items[thread].selected)
            read_thread(&chooser, filter, thread);
    struct ranking *chosen = chooser.outliers.choice.calls.count ? &chooser.outliers : &chooser.all;
    sort_out(chosen);
    *choice = chosen->choice;
    slow_choice_free(chosen == &chooser.all ? &chooser.outliers.choice : &chooser.all.choice);
    array_free(&chooser.stack);
    idle_free(profile, chooser.idle);
    error_keep_first(&error, call_filter_close(filter));
    return error;
}
