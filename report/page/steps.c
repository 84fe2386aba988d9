#include "report/page/steps.h"

#include <sys/param.h>

#define MOST_STEPS 1000
#define FEWEST_STEPS 10
#define SHORTEST_STEP_NS (10 * NS_PER_US)

/* Steps start as 1, 2 or 5 times a power of ten, so that a range's ends are round numbers. */
struct steps steps_new(struct time_span span, size_t most_cells)
{
    uint64_t step_ns = SHORTEST_STEP_NS;
    for (unsigned i = 0; (span.to_ns - span.from_ns) / MOST_STEPS > step_ns; i++)
        step_ns = i % 3 == 1 ? step_ns / 2 * 5 : step_ns * 2;
    return (struct steps){span, step_ns, .most_cells = most_cells};
}

static void add_cell(struct steps *steps, struct cell cell)
{
    struct index_key key = {index_key_pair(cell.thread, cell.stack), cell.activity, cell.step};
    uint32_t index = index_map_intern(&steps->index, key, steps->cells.count);
    if (index == steps->cells.count) {
        array_push(&steps->cells, cell);
        return;
    }
    struct cell *sum = &steps->cells.items[index];
    sum->count += cell.count;
    sum->ns += cell.ns;
    sum->spent_ns += cell.spent_ns;
}

static void double_step(struct steps *steps)
{
    struct steps old = *steps;
    *steps = (struct steps){old.span, 2 * old.step_ns, .most_cells = old.most_cells};
    array_each(cell, &old.cells) {
        cell->step /= 2;
        add_cell(steps, *cell);
    }
    steps_free(&old);
}

void steps_add(struct steps *steps, struct cell kind, const struct timed_sample *sample)
{
    uint64_t step_ns = steps->step_ns;
    uint64_t last = MIN(sample->to_ns, steps->span.to_ns - 1) / step_ns;
    for (kind.step = MAX(sample->from_ns, steps->span.from_ns) / step_ns; kind.step <= last;
         kind.step++) {
        struct time_span span = {kind.step * step_ns, (kind.step + 1) * step_ns};
        struct timed_sample counted = *sample, spent = *sample;
        bool counts = timed_sample_falls_in(&counted, span);
        timed_sample_cut(&spent, span);
        kind.count = counts ? counted.count : 0;
        kind.ns = counts ? counted.summed_ns : 0;
        kind.spent_ns = spent.ns;
        if (kind.count || kind.ns || kind.spent_ns)
            add_cell(steps, kind);
    }
    if (steps->cells.count > steps->most_cells &&
        (steps->span.to_ns - steps->span.from_ns) / step_ns / 2 >= FEWEST_STEPS)
        double_step(steps);
}

void steps_free(struct steps *steps)
{
    array_free(&steps->cells);
    index_map_free(&steps->index);
}
