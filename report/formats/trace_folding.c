#include "report/formats/trace_folding.h"

#include <sys/param.h>

/* The longest run of items that is found to repeat. */
#define MAX_PERIOD 8
#define KEPT_ITEMS (4 * MAX_PERIOD)
#define WINDOW_LINES ((size_t)8192)

/* Two durations differ if one is over this many times the other, and they are further apart than an
 * interrupt takes. */
#define OUTLIER_FACTOR 2
#define OUTLIER_LEAST_NS (100 * NS_PER_US)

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

void folding_enter(struct folding *folding, const struct profile *profile,
                   const struct call_event *event)
{
    struct call_label label = call_label_begin(profile, event);
    enum call_edge start = call_edge_of(event);
    array_push(&folding->frames, (struct folding_frame){.shape = mix(0, start),
                                                        .first_line = next_line(folding),
                                                        .start_ns = event->ns,
                                                        .first_item = folding->items.count,
                                                        .label = label,
                                                        .timed = event->timed});
    array_push(&folding->lines, (struct trace_line){.label = call_label_keep(label),
                                                    .depth = (uint32_t)folding->frames.count - 1,
                                                    .kind = LINE_OPEN,
                                                    .start = start});
}

static void release_lines(const struct folding *folding, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        call_label_release(&folding->lines.items[i].label);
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
    release_lines(folding, run->first_line - folding->lines_taken, folding->lines.count);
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

static bool are_alike(uint64_t a_ns, uint64_t b_ns)
{
    uint64_t shorter = MIN(a_ns, b_ns), longer = MAX(a_ns, b_ns);
    return longer - shorter < OUTLIER_LEAST_NS || longer / OUTLIER_FACTOR <= shorter;
}

/* The duration that stands for all of the function's that are like `ns`. Fixed classes would split
 * the calls that happen to lie around a boundary. */
static uint64_t pace_of(struct folding *folding, uint32_t function, uint64_t ns)
{
    while (folding->paces.count <= function)
        array_push(&folding->paces, (pace_list){0});
    pace_list *paces = &folding->paces.items[function];
    size_t at = 0;
    while (at < paces->count && !are_alike(paces->items[at], ns))
        at++;
    if (at == paces->count)
        array_push(paces, ns);
    uint64_t pace = paces->items[at];
    for (; at; at--)
        paces->items[at] = paces->items[at - 1];
    return paces->items[0] = pace;
}

void folding_leave(struct folding *folding, const struct call_event *event)
{
    struct folding_frame frame = folding->frames.items[--folding->frames.count];
    bool leaf = folding->lines.count && next_line(folding) == frame.first_line + 1;
    struct trace_line *line = leaf ? array_last(&folding->lines) : array_extend(&folding->lines, 1);
    if (!leaf)
        *line = (struct trace_line){.label.function = frame.label.function,
                                    .depth = (uint32_t)folding->frames.count};
    line->kind = leaf ? LINE_LEAF : LINE_CLOSE;
    struct call_label whole = call_label_end(frame.label, event);
    line->label.result = call_values_keep(whole.result);
    line->end = call_edge_of(event);
    line->timed = frame.timed && event->timed;
    line->ns = line->timed ? event->ns - frame.start_ns : 0;

    uint64_t shape = mix(frame.shape + call_label_key(whole) * GOLDEN_RATIO, line->end);
    if (line->timed)
        shape = mix(shape, pace_of(folding, frame.label.function, line->ns));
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
    release_lines(folding, 0, count);
    folding->lines.count -= count;
    folding->lines_taken += count;
    memmove(folding->lines.items, folding->lines.items + count,
            folding->lines.count * sizeof *folding->lines.items);
}

void folding_free(struct folding *folding)
{
    release_lines(folding, 0, folding->lines.count);
    array_free(&folding->lines);
    array_free(&folding->items);
    array_free(&folding->frames);
    array_each(paces, &folding->paces)
        array_free(paces);
    array_free(&folding->paces);
}
