#include "report/formats/line_costs.h"

#include "base/index_map.h"
#include "base/memory.h"
#include "report/profile/call_tree.h"

struct builder {
    const struct profile *profile;
    struct line_costs *costs;
    struct index_map rows;
};

static void add_costs(uint64_t sum[COST_COUNT], const uint64_t more[COST_COUNT])
{
    for (size_t i = 0; i < COST_COUNT; i++)
        sum[i] += more[i];
}

static bool has_costs(const struct line_cost *row)
{
    return memcmp(row->costs, (uint64_t[COST_COUNT]){0}, sizeof row->costs) != 0;
}

static void add_row(struct builder *builder, struct line_cost row)
{
    if (!row.calls && !has_costs(&row))
        return;
    struct line_costs *costs = builder->costs;
    uint32_t index = index_map_intern(
        &builder->rows, (struct index_key){row.function, row.callee, row.line}, costs->rows.count);
    if (index == costs->rows.count) {
        array_push(&costs->rows, row);
    } else {
        costs->rows.items[index].calls += row.calls;
        add_costs(costs->rows.items[index].costs, row.costs);
    }
}

/* The position in the function itself, outside all that was inlined into it, or NULL. */
static const struct profile_line *own_position(const struct profile *profile,
                                               const struct profile_location *location)
{
    const struct profile_line *line =
        location->line_count
            ? &profile->lines.items[location->first_line + location->line_count - 1]
            : NULL;
    return line && *line->file ? line : NULL;
}

static uint32_t line_of(const struct builder *builder, uint32_t location)
{
    const struct profile_location *place = &builder->profile->locations.items[location];
    const struct profile_line *line = own_position(builder->profile, place);
    return line && !strcmp(line->file, builder->costs->files[place->function]) ? line->line : 0;
}

static void add_arcs(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    struct index_map locations = {0};
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *place = &profile->locations.items[i];
        (void)index_map_intern(
            &locations, (struct index_key){place->module, place->address, place->function}, i);
    }
    array_each(arc, &profile->arcs) {
        uint64_t calls = builder->costs->measured[COST_CALLS] ? arc->calls : 0;
        add_row(builder,
                (struct line_cost){.function = arc->callee,
                                   .callee = NO_INDEX,
                                   .costs = {[COST_NS] = arc->self_ns, [COST_CALLS] = calls}});
        uint32_t site = index_map_find(
            &locations, (struct index_key){arc->site_module, arc->site - 1, arc->caller});
        add_row(builder, (struct line_cost){.function = arc->caller < profile->functions.count
                                                            ? arc->caller
                                                            : LINE_COST_ROOT,
                                            .callee = arc->callee,
                                            .line = site == NO_INDEX ? 0 : line_of(builder, site),
                                            .calls = arc->calls,
                                            .costs = {[COST_NS] = arc->total_ns}});
    }
    index_map_free(&locations);
}

struct frame_state {
    uint64_t costs[COST_COUNT];
    /* The nearest frame, at or above this one, whose function is not also further up. Following
     * these visits each function of a stack once, however deep it recurses. */
    uint32_t outer;
};

static void find_outer_frames(const struct profile *profile, struct frame_state *states)
{
    const struct profile_frame *frames = profile->frames.items;
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        uint32_t at = frames[i].parent;
        while (at != NO_INDEX && frames[states[at].outer].function != frames[i].function)
            at = frames[states[at].outer].parent;
        states[i].outer = at == NO_INDEX ? i : states[frames[i].parent].outer;
    }
}

static void add_stacks(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    const struct profile_frame *frames = profile->frames.items;
    AUTO_FREE struct frame_state *states = memory_alloc(profile->frames.count, sizeof *states);
    find_outer_frames(profile, states);
    array_each(site, &profile->heap_sites) {
        struct line_cost row = {.function = NO_INDEX,
                                .callee = NO_INDEX,
                                .costs = {[COST_BYTES] = site->figures.bytes,
                                          [COST_ALLOCATIONS] = site->figures.allocations,
                                          [COST_LIVE_BYTES] = site->figures.live_bytes}};
        if (site->frame == NO_INDEX)
            add_row(builder, row);
        else
            add_costs(states[site->frame].costs, row.costs);
    }
    for (size_t i = 0; i < profile->frames.count; i++) {
        if (builder->costs->measured[COST_SAMPLES]) {
            states[i].costs[COST_NS] = frames[i].self_ns;
            states[i].costs[COST_SAMPLES] = frames[i].self_samples;
        }
        struct line_cost row = {.function = frames[i].function,
                                .callee = NO_INDEX,
                                .line = line_of(builder, frames[i].location)};
        add_costs(row.costs, states[i].costs);
        add_row(builder, row);
    }
    for (size_t i = profile->frames.count; i-- > 0;) {
        uint32_t parent = frames[i].parent;
        struct line_cost row = {.function = LINE_COST_ROOT, .callee = frames[i].function};
        if (parent != NO_INDEX) {
            add_costs(states[parent].costs, states[i].costs);
            row.function = frames[parent].function;
            row.line = line_of(builder, frames[parent].location);
        }
        add_costs(row.costs, states[i].costs);
        if (states[i].outer == i)
            add_row(builder, row);
    }
}

/* Without the order of calls, a call is known to include only itself. */
static void add_direct_calls(struct builder *builder)
{
    array_each(edge, &builder->profile->edges)
        if (edge->calls && edge->caller < builder->profile->functions.count)
            add_row(builder, (struct line_cost){.function = edge->caller,
                                                .callee = edge->callee,
                                                .costs = {[COST_CALLS] = edge->calls}});
    builder->costs->bounded_because = "--counts keeps no call paths";
}

static struct error *add_inclusive_calls(struct builder *builder, struct progress *progress)
{
    if (builder->profile->run.counts_only) {
        add_direct_calls(builder);
        return NULL;
    }
    size_t function_count = builder->profile->functions.count;
    CLEANUP(call_tree_free) struct call_tree tree;
    TRY(call_tree_build(builder->profile,
                        &(struct tree_options){.weight = WEIGHT_CALLS, .progress = progress},
                        &tree));
    array_each(node, &tree.nodes)
        if (node->depth > 1 && node->function < function_count)
            add_row(builder, (struct line_cost){.function = tree.nodes.items[node->parent].function,
                                                .callee = node->function,
                                                .costs = {[COST_CALLS] = node->total}});
    array_each(part, &tree.overflow)
        if (part->caller != NO_INDEX)
            add_row(builder, (struct line_cost){.function = part->caller,
                                                .callee = part->function,
                                                .costs = {[COST_CALLS] = part->weight}});
    if (tree.overflow.count)
        builder->costs->bounded_because = "the run has too many call paths";
    return NULL;
}

static int compare_rows(const void *left, const void *right)
{
    const struct line_cost *a = left, *b = right;
    return COMPARE(index_key_pair(a->function, a->callee), index_key_pair(b->function, b->callee))
               ?: COMPARE(b->calls, a->calls) ?: COMPARE(a->line, b->line);
}

static void drop_needless_roots(struct line_costs *costs, size_t function_count)
{
    AUTO_FREE bool *is_called = memory_alloc(function_count, sizeof *is_called);
    array_each(row, &costs->rows)
        if (row->function != LINE_COST_ROOT && row->callee != NO_INDEX)
            is_called[row->callee] = true;
    size_t kept = 0;
    array_each(row, &costs->rows)
        if (row->function != LINE_COST_ROOT || (is_called[row->callee] && has_costs(row)))
            costs->rows.items[kept++] = *row;
    costs->rows.count = kept;
}

/* A row of calls must show at least one. Where stacks and arcs differ over the line, the stacks'
 * cost joins the pair's first row, so that the count stays exact. */
static void join_uncounted_rows(struct line_costs *costs)
{
    size_t kept = 0;
    struct line_cost *first = NULL;
    array_each(row, &costs->rows) {
        bool same_pair = first && first->function == row->function && first->callee == row->callee;
        if (same_pair && first->calls && !row->calls) {
            add_costs(first->costs, row->costs);
            continue;
        }
        if (!same_pair)
            first = &costs->rows.items[kept];
        costs->rows.items[kept++] = *row;
    }
    costs->rows.count = kept;
}

struct error *line_costs_build(const struct profile *profile, struct progress *progress,
                               struct line_costs *costs)
{
    bool by_calls = !profile->total_ns && profile->run.probed;
    *costs = (struct line_costs){
        .measured = {[COST_NS] = !by_calls && profile->time_source != TIME_NONE,
                     [COST_SAMPLES] = !by_calls && profile->time_source == TIME_SAMPLES,
                     [COST_CALLS] = by_calls,
                     [COST_BYTES] = profile->has_heap,
                     [COST_ALLOCATIONS] = profile->has_heap,
                     [COST_LIVE_BYTES] = profile->has_live},
        .files = memory_alloc(profile->functions.count, sizeof *costs->files),
    };
    if (!by_calls && !costs->measured[COST_NS] && !profile->has_heap)
        return error_new("the recording has neither calls nor samples");
    array_each(location, &profile->locations) {
        const struct profile_line *line = own_position(profile, location);
        if (line && !costs->files[location->function])
            costs->files[location->function] = line->file;
    }

    struct builder builder = {.profile = profile, .costs = costs};
    add_arcs(&builder);
    add_stacks(&builder);
    struct error *error = by_calls ? add_inclusive_calls(&builder, progress) : NULL;
    index_map_free(&builder.rows);
    drop_needless_roots(costs, profile->functions.count);
    array_sort(&costs->rows, compare_rows);
    join_uncounted_rows(costs);
    return error;
}

void line_costs_free(struct line_costs *costs)
{
    free(costs->files);
    array_free(&costs->rows);
}
