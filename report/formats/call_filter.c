/* An event goes through three steps: pass_by_place, pass_by_length and pass_by_order. */
#include "report/formats/call_filter.h"

#include <sys/param.h>

#include "base/memory.h"

/* How many callers stand around a thread's last calls, unless the view says. */
#define USUAL_CALLERS 16

/* If a thread's end has too few calls that pass, this many times as much of it is read. */
#define LOOK_BACK_GROWTH 16

typedef ARRAY(struct call_event) event_array;

struct call_filter {
    const struct profile *profile;
    const struct view *view;
    struct event_reader *reader;
    enum call_context context;
    bool passes_all;
    event_array passed; /* What call_filter_read gives next. */

    uint32_t focus_depth;   /* Of the outermost call in focus, or NO_INDEX outside one. */
    uint32_t handler_depth; /* Of the outermost signal handler that is closed, likewise. */

    /* For --longer-than. An entry is held back until its call, or one under it, has proved long. */
    event_array open;
    size_t open_passed;

    /* For --last. The events before `first_kept` are dropped, but for the entries in `callers`.
     * The entries that are left keep their values. */
    event_array tail, callers;
    size_t first_kept, kept_calls;
};

struct error *call_filter_open(const struct profile *profile, const struct view *view,
                               enum call_context context, struct call_filter **out)
{
    TRY(events_require(profile));
    if (view->longer_than_ns && !profile_times_calls(profile))
        return error_new("--longer-than needs timestamps; record with --times or --slow");
    *out = NEW(struct call_filter);
    **out = (struct call_filter){
        .profile = profile,
        .view = view,
        .reader = events_open(profile, view->progress),
        .context = context,
        .passes_all = !profile->has_focus && !view->depth && !view->longer_than_ns && !view->last &&
                      !view->closes_handlers,
    };
    events_want_values((*out)->reader);
    return NULL;
}

static bool counts_as_call(const struct call_event *event)
{
    return event_enters(event) && !event->at_gap;
}

static void drop_oldest(struct call_filter *filter)
{
    const struct call_event *event = &filter->tail.items[filter->first_kept++];
    filter->kept_calls -= counts_as_call(event);
    if (event_enters(event))
        array_push(&filter->callers, *event);
    else
        call_values_release(filter->callers.items[--filter->callers.count].values);
}

static void pass_by_order(struct call_filter *filter, const struct call_event *event)
{
    if (!filter->view->last) {
        array_push(&filter->passed, *event);
        return;
    }
    event_array *tail = &filter->tail;
    array_push(tail, *event);
    if (event_enters(event))
        call_values_keep(event->values);
    filter->kept_calls += counts_as_call(event);
    while (filter->kept_calls > filter->view->last ||
           (filter->kept_calls == filter->view->last &&
            !counts_as_call(&tail->items[filter->first_kept])))
        drop_oldest(filter);
    if (filter->first_kept > tail->count / 2) {
        tail->count -= filter->first_kept;
        memmove(tail->items, tail->items + filter->first_kept, tail->count * sizeof *tail->items);
        filter->first_kept = 0;
    }
}

/* A timed caller of a long call is long itself. */
static bool goes_with_long_call(const struct call_filter *filter, const struct call_event *entry)
{
    return entry->timed || filter->context == CALLS_IN_CONTEXT;
}

static void pass_by_length(struct call_filter *filter, const struct call_event *event)
{
    event_array *open = &filter->open;
    if (!filter->view->longer_than_ns) {
        pass_by_order(filter, event);
        return;
    }
    if (event_enters(event)) {
        array_push(open, *event);
        return;
    }
    const struct call_event *entry = array_last(open);
    if (entry->timed && event->timed && event->ns - entry->ns >= filter->view->longer_than_ns)
        for (; filter->open_passed < open->count; filter->open_passed++)
            if (goes_with_long_call(filter, &open->items[filter->open_passed]))
                pass_by_order(filter, &open->items[filter->open_passed]);
    if (filter->open_passed == open->count && goes_with_long_call(filter, entry))
        pass_by_order(filter, event);
    open->count--;
    filter->open_passed = MIN(filter->open_passed, open->count);
}

/* A handler is the only call that has calls under it and no caller. */
static bool is_in_closed_handler(struct call_filter *filter, const struct call_event *event)
{
    if (event->depth > filter->handler_depth)
        return true;
    bool is_handler = event->depth && filter->profile->arcs.items[event->arc].caller == NO_INDEX;
    filter->handler_depth = is_handler && event_enters(event) ? event->depth : NO_INDEX;
    return false;
}

static void pass_by_place(struct call_filter *filter, const struct call_event *event)
{
    if (filter->view->closes_handlers && is_in_closed_handler(filter, event))
        return;
    const struct profile *profile = filter->profile;
    bool focused = profile->functions.items[profile->arcs.items[event->arc].callee].focused;
    if (filter->focus_depth == NO_INDEX) {
        if (!focused)
            return;
        filter->focus_depth = event->depth;
    }
    uint32_t level = event->depth - filter->focus_depth;
    if (!level && !event_enters(event))
        filter->focus_depth = NO_INDEX;
    if ((focused || filter->context == CALLS_IN_CONTEXT) &&
        (!filter->view->depth || level < filter->view->depth))
        pass_by_length(filter, event);
}

/* False at the thread's end. */
static bool pass_batch(struct call_filter *filter)
{
    const struct call_event *events;
    size_t count = events_read(filter->reader, &events);
    for (size_t i = 0; i < count; i++)
        pass_by_place(filter, &events[i]);
    return count;
}

/* How many of `callers` are still open at the outermost of the last calls. */
static size_t count_common_callers(const struct call_filter *filter)
{
    size_t depth = filter->callers.count, common = depth;
    for (size_t i = filter->first_kept; i < filter->tail.count; i++) {
        bool enters = event_enters(&filter->tail.items[i]);
        common = enters ? MIN(common, depth) : common;
        depth = enters ? depth + 1 : depth - 1;
    }
    return common;
}

/* After a stack overflow there are too many to show. Those count that are near the first of the
 * last calls, or near the outermost. */
static bool shows_caller(const struct call_filter *filter, size_t index, size_t common)
{
    size_t near = filter->view->most_neighbours ?: USUAL_CALLERS;
    return filter->context == CALLS_IN_CONTEXT &&
           (index + near >= filter->callers.count ||
            (index + near >= common && index < common + near));
}

static void pass_last_calls(struct call_filter *filter)
{
    size_t common = count_common_callers(filter), callers = filter->callers.count, inner = 0;
    for (size_t i = 0; i < callers; i++) {
        struct call_event entry = filter->callers.items[i];
        entry.timed &= !entry.at_gap; /* Where the reading began means nothing to the user. */
        if (shows_caller(filter, i, common))
            array_push(&filter->passed, entry);
    }
    for (size_t i = filter->first_kept; i < filter->tail.count; i++) {
        const struct call_event *event = &filter->tail.items[i];
        if (event_enters(event))
            inner++;
        else if (inner)
            inner--;
        else if (!shows_caller(filter, --callers, common))
            continue;
        array_push(&filter->passed, *event);
    }
}

static void reset(struct call_filter *filter)
{
    array_each(entry, &filter->callers)
        call_values_release(entry->values);
    for (size_t i = filter->first_kept; i < filter->tail.count; i++)
        if (event_enters(&filter->tail.items[i]))
            call_values_release(filter->tail.items[i].values);
    filter->focus_depth = filter->handler_depth = NO_INDEX;
    filter->passed.count = filter->open.count = filter->tail.count = filter->callers.count = 0;
    filter->open_passed = filter->first_kept = filter->kept_calls = 0;
}

void call_filter_start(struct call_filter *filter, uint32_t thread)
{
    reset(filter);
    if (!filter->view->last) {
        events_start(filter->reader, thread);
        return;
    }
    uint64_t calls = filter->profile->threads.items[thread].calls;
    for (uint64_t back = filter->view->last;; back *= LOOK_BACK_GROWTH) {
        bool reads_all = back > calls / LOOK_BACK_GROWTH;
        if (reads_all)
            events_start(filter->reader, thread);
        else
            events_start_near_end(filter->reader, thread, back);
        while (pass_batch(filter))
            ;
        if (reads_all || filter->kept_calls == filter->view->last)
            break;
        reset(filter);
    }
    pass_last_calls(filter);
}

size_t call_filter_read(struct call_filter *filter, const struct call_event **events)
{
    if (filter->passes_all)
        return events_read(filter->reader, events);
    while (!filter->passed.count && pass_batch(filter))
        ;
    size_t count = filter->passed.count;
    *events = filter->passed.items;
    filter->passed.count = 0;
    return count;
}

struct error *call_filter_close(struct call_filter *filter)
{
    struct error *error = events_close(filter->reader);
    reset(filter);
    array_free(&filter->passed);
    array_free(&filter->open);
    array_free(&filter->tail);
    array_free(&filter->callers);
    free(filter);
    return error;
}
