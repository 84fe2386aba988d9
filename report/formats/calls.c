/* A line of JSON for each call, written when it ends. man/cygreport.1 has the fields.
 *
 * A fiber's call leaves its thread and comes back, and the events do not say which of the calls
 * that were suspended along an arc it is that resumes. It still gets one line, but has its start,
 * its duration and its arguments only where there was no choice. */
#include "base/index_map.h"
#include "report/formats/call_filter.h"
#include "report/formats/call_label.h"

/* Room for all of a line but its name. */
#define LINE_EXTRA 320

enum outcome {
    OUTCOME_FINISHED,
    OUTCOME_UNFINISHED,
    OUTCOME_UNSEEN, /* It goes on where the order of calls was not kept, or was not asked for. */
};

struct call {
    struct call_label label; /* Its arguments are kept. */
    uint32_t thread, depth;
    bool has_start; /* It was seen to begin. */
    bool is_listed; /* It only stands around a part of the run if not. */
    bool timed;     /* All its stretches so far were. */
    uint64_t start_ns;
    uint64_t stretch_began_ns, ns;
};

typedef ARRAY(struct call) call_array;

/* The calls of one process along one arc that are off the stack. */
struct suspended {
    call_array calls;
    uint64_t owed; /* Threads are read in turn, so a resumption may come before its suspension. */
};

struct lister {
    const struct profile *profile;
    struct line_buffer buffer;
    struct label_writer labels;
    uint64_t lines_left;
    uint32_t thread;
    uint32_t *thread_counts; /* By process. */
    bool past_inherited;     /* A call that is resumed from here on belongs to a fiber. */
    call_array stack, unfinished;
    ARRAY(struct suspended) suspended;
    struct index_map suspended_index;
};

/* Inlined, each key is a copy of known length. */
static inline __attribute__((always_inline)) char *put_number(char *at, const char *key, bool known,
                                                              uint64_t number)
{
    at = mempcpy(at, key, strlen(key));
    return known ? put_decimal(at, number) : stpcpy(at, "null");
}

static void print_value(struct lister *lister, const char *before, const char *json,
                        const char *after)
{
    char *at = line_buffer_reserve(&lister->buffer, strlen(json) + LINE_EXTRA);
    line_buffer_commit(&lister->buffer, stpcpy(stpcpy(stpcpy(at, before), json), after));
}

static void print_call(struct lister *lister, const struct call *call, enum outcome outcome,
                       bool end_is_exact)
{
    static const char *const outcomes[] = {
        [OUTCOME_FINISHED] = "true", [OUTCOME_UNFINISHED] = "false", [OUTCOME_UNSEEN] = "null"};
    if (!lister->lines_left)
        return;
    lister->lines_left--;
    const struct profile *profile = lister->profile;
    const struct profile_thread *thread = &profile->threads.items[call->thread];
    const struct profile_function *function = &profile->functions.items[call->label.function];
    bool timed = call->timed && !function->count_only;
    bool is_whole = call->has_start && end_is_exact;

    const char *name = call_label_quoted_name(&lister->labels, &call->label);
    char *at = line_buffer_reserve(&lister->buffer, strlen(name) + LINE_EXTRA);
    at = stpcpy(stpcpy(at, "{\"name\": "), name);
    at = put_number(at, ", \"pid\": ", true,
                    (uint32_t)profile->processes.items[thread->process].pid);
    at = put_number(at, ", \"tid\": ", true, (uint32_t)thread->tid);
    at = put_number(at, ", \"depth\": ", true, call->depth);
    at = put_number(at, ", \"start_ns\": ", call->start_ns != UINT64_MAX, call->start_ns);
    at = put_number(at, ", \"duration_ns\": ", timed && is_whole, call->ns);
    at = stpcpy(stpcpy(at, ", \"finished\": "), outcomes[outcome]);
    if (timed && !is_whole)
        at = put_number(at, ", \"at_least_ns\": ", true, call->ns);
    if (timed && function->time_is_bound)
        at = stpcpy(at, ", \"time_is_bound\": true");
    line_buffer_commit(&lister->buffer, at);
    if (call->label.arguments)
        print_value(lister, ", \"args\": {",
                    call_label_json_arguments(&lister->labels, &call->label), "}");
    if (call->label.result)
        print_value(lister, ", \"result\": ", call_label_json_result(&lister->labels, &call->label),
                    "");
    line_buffer_commit(&lister->buffer,
                       stpcpy(line_buffer_reserve(&lister->buffer, sizeof "}\n"), "}\n"));
}

static void drop_arguments(struct call *call)
{
    call_values_release(TAKE(call->label.arguments));
}

static void finish_call(struct lister *lister, struct call *call, enum outcome outcome,
                        bool end_is_exact)
{
    print_call(lister, call, outcome, end_is_exact);
    drop_arguments(call);
}

static struct suspended *suspended_along(struct lister *lister, uint32_t arc)
{
    uint32_t process = lister->profile->threads.items[lister->thread].process;
    uint32_t index =
        index_map_intern(&lister->suspended_index, (struct index_key){.a = process, .b = arc},
                         lister->suspended.count);
    if (index == lister->suspended.count)
        array_push(&lister->suspended, (struct suspended){0});
    return &lister->suspended.items[index];
}

static void forget_start(struct call *call)
{
    drop_arguments(call);
    call->has_start = false;
    call->start_ns = UINT64_MAX;
    call->ns = 0;
}

static void resume(struct lister *lister, struct call *call, uint32_t arc)
{
    struct suspended *suspended = suspended_along(lister, arc);
    if (suspended->calls.count)
        *call = suspended->calls.items[--suspended->calls.count];
    else
        suspended->owed++;
}

static void suspend(struct lister *lister, struct call *call, uint32_t arc)
{
    struct suspended *suspended = suspended_along(lister, arc);
    if (suspended->owed) {
        suspended->owed--;
        drop_arguments(call);
        return;
    }
    uint32_t process = lister->profile->threads.items[lister->thread].process;
    if (suspended->calls.count)
        forget_start(array_last(&suspended->calls));
    if (suspended->calls.count || lister->thread_counts[process] > 1)
        forget_start(call);
    array_push(&suspended->calls, *call);
}

static void enter(struct lister *lister, const struct call_event *event)
{
    bool begins = event->step == STEP_CALL;
    struct call call = {.label = call_label_keep(call_label_begin(lister->profile, event)),
                        .has_start = begins,
                        .is_listed = !event->at_gap,
                        .timed = true,
                        .start_ns = begins && event->timed ? event->run_ns : UINT64_MAX};
    if (!begins && !event->at_gap && lister->past_inherited)
        resume(lister, &call, event->arc);
    lister->past_inherited |= begins;
    call.thread = lister->thread;
    call.depth = event->depth;
    call.timed &= event->timed;
    call.stretch_began_ns = event->ns;
    array_push(&lister->stack, call);
}

static void leave(struct lister *lister, const struct call_event *event)
{
    struct call *call = &lister->stack.items[--lister->stack.count];
    call->label = call_label_end(call->label, event);
    call->timed &= event->timed;
    call->ns += event->ns - call->stretch_began_ns;
    lister->past_inherited = true;
    if (event->step == STEP_RETURN)
        finish_call(lister, call, OUTCOME_FINISHED, !event->is_bound);
    else if (event->step == STEP_ABANDON)
        array_push(&lister->unfinished, *call);
    else if (!event->at_gap)
        suspend(lister, call, event->arc);
    else if (call->is_listed)
        finish_call(lister, call, OUTCOME_UNSEEN, false);
    else
        drop_arguments(call);
}

static void list_thread(struct lister *lister, struct call_filter *filter, uint32_t thread)
{
    lister->thread = thread;
    lister->past_inherited = false;
    call_filter_start(filter, thread);
    const struct call_event *events;
    for (size_t count; lister->lines_left && (count = call_filter_read(filter, &events));) {
        for (size_t i = 0; i < count; i++)
            (event_enters(&events[i]) ? enter : leave)(lister, &events[i]);
        if (ferror(lister->buffer.out))
            lister->lines_left = 0;
    }
}

struct error *format_calls(const struct profile *profile, const struct view *view, FILE *out)
{
    struct call_filter *filter;
    TRY(call_filter_open(profile, view, CALLS_ALONE, &filter));
    AUTO_FREE uint32_t *thread_counts = memory_alloc(profile->processes.count, sizeof(uint32_t));
    array_each(thread, &profile->threads)
        thread_counts[thread->process]++;
    struct lister lister = {.profile = profile,
                            .buffer = {.out = out},
                            .labels = {.profile = profile},
                            .lines_left = view->top ?: UINT64_MAX,
                            .thread_counts = thread_counts};
    for (uint32_t thread = 0; thread < profile->threads.count && lister.lines_left; thread++)
        if (profile->threads.items[thread].selected)
            list_thread(&lister, filter, thread);

    array_each(suspended, &lister.suspended) {
        array_each(call, &suspended->calls)
            finish_call(&lister, call, OUTCOME_UNFINISHED, false);
        array_free(&suspended->calls);
    }
    array_each(call, &lister.unfinished)
        finish_call(&lister, call, OUTCOME_UNFINISHED, false);
    line_buffer_close(&lister.buffer);
    label_writer_free(&lister.labels);
    array_each(call, &lister.stack)
        drop_arguments(call);
    array_free(&lister.stack);
    array_free(&lister.unfinished);
    array_free(&lister.suspended);
    index_map_free(&lister.suspended_index);
    return call_filter_close(filter);
}
