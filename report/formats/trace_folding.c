#include "report/formats/trace_folding.h"

/* The longest run of items that is found to repeat. */
#define MAX_PERIOD 8
#define KEPT_ITEMS (4 * MAX_PERIOD)
#define WINDOW_LINES ((size_t)8192)

/* Multiplies by 2^64 over the golden ratio, and folds the high half back in. */
static uint64_t mix(uint64_t shape, uint64_t more)
{
    shape = (shape + more + 1) * GOLDEN_RATIO;
    return shape ^ shape >> 32;
}

static uint64_t next_line(const struct folding *folding)
{
    return folding->lines_taken + folding->lines.count;
}

void folding_enter(struct folding *folding, uint32_t function, const struct call_event *event)
{
    bool resumed = event->step == STEP_RESUME;
    array_push(&folding->frames,
               (struct folding_frame){.shape = mix(resumed, 2 * (uint64_t)function),
                                      .first_line = next_line(folding),
                                      .start_ns = event->ns,
                                      .first_item = folding->items.count,
                                      .function = function});
    array_push(&folding->lines, (struct trace_line){.function = function,
                                                    .depth = (uint32_t)folding->frames.count - 1,
                                                    .kind = LINE_OPEN,
                                                    .resumed = resumed});
}

static bool same_shapes(const struct folding_item *a, const struct folding_item *b, size_t count)
{
    while (count && a[count - 1].shape == b[count - 1].shape)
        count--;
    return !count;
}

/* Replaces the last `period` items with a repeat, or adds them to the repeat before them. */
static void fold(struct folding *folding, uint32_t period, bool extends)
{
    struct folding_item *run = folding->items.items + folding->items.count - period;
    uint64_t ns = 0, shape = 0;
    for (uint32_t i = 0; i < period; i++) {
        ns += run[i].ns;
        shape = mix(shape, run[i].shape);
    }
    folding->lines.count = run->first_line - folding->lines_taken;
    folding->items.count -= period;
    if (!extends) {
        array_push(
            &folding->lines,
            (struct trace_line){.depth = (uint32_t)folding->frames.count,
                                .span = (uint32_t)(run->first_line - (run - period)->first_line),
                                .kind = LINE_REPEAT});
        array_push(&folding->items,
                   (struct folding_item){.first_line = run->first_line, .period = period});
    }
    struct trace_line *line = array_last(&folding->lines);
    struct folding_item *repeat = array_last(&folding->items);
    repeat->shape = mix(shape, ++line->repeats);
    line->ns = repeat->ns += ns;
}

static void fold_latest(struct folding *folding, size_t siblings)
{
    const struct folding_item *end = folding->items.items + folding->items.count;
    for (uint32_t period = 1; period <= MAX_PERIOD && 2 * (size_t)period <= siblings; period++) {
        const struct folding_item *run = end - period, *before = run - 1;
        if (run->first_line <= folding->lines_taken)
            return;
        bool extends = before->period == period && 2 * (size_t)period < siblings &&
                       same_shapes(before - period, run, period);
        if (extends || same_shapes(run - period, run, period)) {
            fold(folding, period, extends);
            return;
        }
    }
}

void folding_leave(struct folding *folding, const struct call_event *event)
{
    struct folding_frame frame = folding->frames.items[--folding->frames.count];
    bool leaf = folding->lines.count && next_line(folding) == frame.first_line + 1;
    if (!leaf)
        array_push(&folding->lines, (struct trace_line){.function = frame.function,
                                                        .depth = (uint32_t)folding->frames.count});
    struct trace_line *line = array_last(&folding->lines);
    line->kind = leaf ? LINE_LEAF : LINE_CLOSE;
    line->left_by = event->step;
    line->ns = event->ns - frame.start_ns;

    uint64_t shape = mix(frame.shape, line->left_by);
    size_t first = 0;
    if (folding->frames.count) {
        struct folding_frame *caller = array_last(&folding->frames);
        caller->shape = mix(caller->shape, shape);
        first = caller->first_item;
    }
    folding->items.count = frame.first_item;
    if (folding->items.count - first >= 2 * KEPT_ITEMS) {
        struct folding_item *kept = folding->items.items + first;
        memmove(kept, kept + KEPT_ITEMS, KEPT_ITEMS * sizeof *kept);
        folding->items.count -= KEPT_ITEMS;
    }
    array_push(&folding->items, (struct folding_item){shape, frame.first_line, line->ns, 0});
    fold_latest(folding, folding->items.count - first);
}

size_t folding_final_lines(const struct folding *folding)
{
    return folding->lines.count >= 4 * WINDOW_LINES ? folding->lines.count - WINDOW_LINES : 0;
}

void folding_take(struct folding *folding, size_t count)
{
    if (!count)
        return;
    folding->lines.count -= count;
    folding->lines_taken += count;
    memmove(folding->lines.items, folding->lines.items + count,
            folding->lines.count * sizeof *folding->lines.items);
}

void folding_free(struct folding *folding)
{
    array_free(&folding->lines);
    array_free(&folding->items);
    array_free(&folding->frames);
}
