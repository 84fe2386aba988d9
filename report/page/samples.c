/* The page's threads and samples: their sums for the whole run, and for each step of the timeline.
 * Both name a stack of functions and an activity. */
#include <sys/param.h>

#include "base/pool.h"
#include "report/page/parts.h"
#include "report/page/steps.h"
#include "report/profile/waiting.h"

/* Of the timeline, besides one for each of the profile's sums. Each takes about 30 bytes. */
#define SPARE_CELLS 60000

/* A path of functions. Stack 0 is the root. */
struct stack {
    uint32_t function, parent;
};

struct activity {
    enum sample_state state;
    const char *system_call; /* Or NULL. */
    uint32_t function;       /* With a system call, the program's that made it. Else NO_INDEX. */
};

struct gatherer {
    struct page_data *data;
    uint32_t *stack_of; /* By frame, or 0 if it has none yet. */
    ARRAY(struct stack) stacks;
    ARRAY(struct activity) activities;
    struct index_map stack_index, activity_index;
    struct obstack *strings;
    struct steps steps;
};

/* As in a call tree, a function that calls itself stays one step of the path. */
static uint32_t stack_of(struct gatherer *gatherer, uint32_t frame)
{
    const struct profile_frame *frames = gatherer->data->profile->frames.items;
    AUTO_ARRAY ARRAY(uint32_t) new_frames = {0};
    for (; frame != NO_INDEX && !gatherer->stack_of[frame]; frame = frames[frame].parent)
        array_push(&new_frames, frame);
    uint32_t stack = frame == NO_INDEX ? 0 : gatherer->stack_of[frame];
    while (new_frames.count) {
        frame = new_frames.items[--new_frames.count];
        struct stack child = {frames[frame].function, stack};
        if (gatherer->stacks.items[stack].function != child.function)
            stack = index_map_intern(&gatherer->stack_index,
                                     (struct index_key){.a = child.function, .b = child.parent},
                                     gatherer->stacks.count);
        if (stack == gatherer->stacks.count)
            array_push(&gatherer->stacks, child);
        gatherer->stack_of[frame] = stack;
    }
    return stack;
}

static struct cell kind_of(struct gatherer *gatherer, uint32_t thread, uint32_t frame,
                           enum sample_state state, const char *system_call)
{
    uint32_t function = system_call && frame != NO_INDEX
                            ? waiting_program_function(gatherer->data->profile, thread, frame)
                            : NO_INDEX;
    struct index_key key = {state, index_map_text(&gatherer->activity_index, system_call),
                            function};
    uint32_t index = index_map_intern(&gatherer->activity_index, key, gatherer->activities.count);
    if (index == gatherer->activities.count)
        array_push(
            &gatherer->activities,
            (struct activity){
                state, system_call ? pool_string(gatherer->strings, system_call) : NULL, function});
    return (struct cell){thread, stack_of(gatherer, frame), .activity = index};
}

static void put_threads(struct page_data *data)
{
    const struct profile *profile = data->profile;
    data_open(data_key(data, "threads"), '[');
    array_each(thread, &profile->threads) {
        const struct profile_process *process = &profile->processes.items[thread->process];
        data_open(data, '[');
        DATA_NUMBERS(data, thread->selected, process->recording, (uint32_t)process->pid,
                     (uint32_t)thread->tid, thread->ns);
        data_text(data, thread->name);
        data_text(data, process->command);
        data_close(data, ']');
    }
    data_close(data, ']');
}

static void put_sums(struct gatherer *gatherer)
{
    struct page_data *data = gatherer->data;
    data_open(data_key(data, "sums"), '[');
    array_each(sample, &data->profile->samples) {
        struct cell kind =
            kind_of(gatherer, sample->thread, sample->frame,
                    sample->waits_in ? SAMPLE_BLOCKED : SAMPLE_RUNNING, sample->waits_in);
        DATA_NUMBERS(data, kind.thread, kind.stack, kind.activity, sample->count, sample->ns);
    }
    data_close(data, ']');
}

static void add_timed_sample(void *context, const struct timed_sample *sample)
{
    struct gatherer *gatherer = context;
    const struct profile *profile = gatherer->data->profile;
    uint32_t frame = sample->frame;
    if (profile->has_inside && (frame == NO_INDEX || !profile->frames.items[frame].inside))
        return;
    if (frame != NO_INDEX)
        frame = profile->frames.items[frame].moved_to ?: frame;
    steps_add(&gatherer->steps,
              kind_of(gatherer, sample->thread, frame, sample->state, sample->waits_in), sample);
}

/* The part of the run that the profile covers. Empty if a recording does not say when things were.
 */
static struct time_span span_of(const struct profile *profile)
{
    uint64_t end_ns = 0;
    array_each(recording, &profile->recordings) {
        if (!recording->has_run_clock)
            return (struct time_span){0};
        end_ns = MAX(end_ns, recording->run.wall_ns);
    }
    /* Beyond this, the page's numbers would not be exact. */
    return (struct time_span){profile->window.from_ns,
                              MIN(MIN(end_ns, profile->window.to_ns), UINT64_C(1) << 52)};
}

static const char *remark_on_timeline(const struct profile *profile)
{
    array_each(recording, &profile->recordings)
        if (recording->run.whole_from_ns > profile->window.from_ns && recording->run.sample_hz)
            return !recording->run.stamped ? "Only the samples of the last calls were kept"
                   : recording->run.keep_last_ns
                       ? "Only the samples of slow and last calls were kept"
                       : "Only the samples of slow calls were kept";
    return profile->sampled ? NULL : "The recording has no samples";
}

static struct error *put_timeline(struct gatherer *gatherer, struct time_span span)
{
    struct page_data *data = gatherer->data;
    const struct profile *profile = data->profile;
    gatherer->steps = steps_new(span, SPARE_CELLS + profile->samples.count);
    array_each(recording, &profile->recordings)
        TRY(timed_samples_visit(profile, recording, span, add_timed_sample, gatherer));
    data_open(data_key(data, "timeline"), '{');
    data_number(data_key(data, "fromNs"), span.from_ns);
    data_number(data_key(data, "toNs"), span.to_ns);
    data_number(data_key(data, "stepNs"), gatherer->steps.step_ns);
    data_text(data_key(data, "remark"), remark_on_timeline(profile));
    data_open(data_key(data, "cells"), '[');
    array_each(cell, &gatherer->steps.cells)
        DATA_NUMBERS(data, cell->thread, cell->stack, cell->activity, cell->count, cell->ns,
                     cell->step, cell->spent_ns);
    data_close(data, ']');
    data_close(data, '}');
    return NULL;
}

static void put_stacks_and_activities(const struct gatherer *gatherer)
{
    struct page_data *data = gatherer->data;
    data_open(data_key(data, "stacks"), '[');
    array_each(stack, &gatherer->stacks)
        DATA_NUMBERS(data, stack->function == NO_INDEX ? ROW_ROOT : data_row(data, stack->function),
                     stack->parent);
    data_close(data, ']');
    data_open(data_key(data, "activities"), '[');
    array_each(activity, &gatherer->activities) {
        bool has_function = activity->function != NO_INDEX;
        data_open(data, '[');
        data_number(data, activity->state);
        data_text(data, activity->system_call);
        data_figure(data, has_function, has_function ? data_row(data, activity->function) : 0);
        data_close(data, ']');
    }
    data_close(data, ']');
}

struct error *page_put_samples(struct page_data *data, bool with_timeline)
{
    const struct profile *profile = data->profile;
    AUTO_FREE uint32_t *stacks = memory_alloc(profile->frames.count, sizeof *stacks);
    struct gatherer gatherer = {data, stacks, .strings = pool_new()};
    array_push(&gatherer.stacks, (struct stack){NO_INDEX, 0});
    put_threads(data);
    put_sums(&gatherer);
    struct time_span span = span_of(profile);
    struct error *error =
        with_timeline && span.from_ns < span.to_ns ? put_timeline(&gatherer, span) : NULL;
    put_stacks_and_activities(&gatherer);
    array_free(&gatherer.stacks);
    array_free(&gatherer.activities);
    index_map_free(&gatherer.stack_index);
    index_map_free(&gatherer.activity_index);
    pool_free(gatherer.strings);
    steps_free(&gatherer.steps);
    return error;
}
