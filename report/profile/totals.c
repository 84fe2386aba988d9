#include "report/profile/totals.h"

#include "base/index_map.h"
#include "base/memory.h"

static uint32_t edge_between(struct profile *profile, struct index_map *edges, uint32_t caller,
                             uint32_t callee)
{
    uint32_t index =
        index_map_intern(edges, (struct index_key){.a = caller, .b = callee}, profile->edges.count);
    if (index == profile->edges.count)
        array_push(&profile->edges, (struct profile_edge){.caller = caller, .callee = callee});
    return index;
}

static void sum_arcs(struct profile *profile, struct index_map *edges)
{
    array_each(arc, &profile->arcs) {
        if (!arc->calls && !arc->total_ns && !arc->self_ns)
            continue;
        struct profile_function *callee = &profile->functions.items[arc->callee];
        callee->seen = callee->has_calls = true;
        callee->calls += arc->calls;
        callee->self_ns += arc->self_ns;
        callee->total_ns += arc->total_ns;
        if (arc->caller < profile->functions.count)
            profile->functions.items[arc->caller].seen = true;
        uint32_t index = edge_between(profile, edges, arc->caller, arc->callee);
        struct profile_edge *edge = &profile->edges.items[index];
        edge->calls += arc->calls;
        edge->ns += arc->total_ns;
        edge->outer_ns += arc->total_ns;
        profile->calls += arc->calls;
    }
}

static void sum_samples(struct profile *profile)
{
    struct profile_frame *frames = profile->frames.items;
    array_each(sample, &profile->samples) {
        frames[sample->frame].self_samples += sample->count;
        frames[sample->frame].self_ns += sample->ns;
        profile->threads.items[sample->thread].samples += sample->count;
        profile->threads.items[sample->thread].ns += sample->ns;
        profile->sample_count += sample->count;
        profile->sampled_ns += sample->ns;
        profile->truncated_samples += sample->truncated ? sample->count : 0;
    }
    for (size_t i = profile->frames.count; i-- > 0;) {
        frames[i].total_samples += frames[i].self_samples;
        frames[i].total_ns += frames[i].self_ns;
        if (frames[i].parent != NO_INDEX) {
            frames[frames[i].parent].total_samples += frames[i].total_samples;
            frames[frames[i].parent].total_ns += frames[i].total_ns;
        }
    }
}

/* The sampled time under functions that have counts but no timestamps. */
static uint64_t count_only_ns(const struct profile *profile)
{
    AUTO_FREE bool *inside = memory_alloc(profile->frames.count, sizeof *inside);
    uint64_t ns = 0;
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct profile_frame *frame = &profile->frames.items[i];
        inside[i] = profile->functions.items[frame->function].count_only ||
                    (frame->parent != NO_INDEX && inside[frame->parent]);
        ns += inside[i] ? frame->self_ns : 0;
    }
    return ns;
}

/* Timestamps that miss most of a run, as in Go or in a process with no probes, give way to the
 * samples. One profile has one source of time, so that its figures add up. */
static void choose_time_source(struct profile *profile)
{
    if (profile->time_source != TIME_TIMESTAMPS || !profile->sampled)
        return;
    bool has_timestamps = false;
    array_each(arc, &profile->arcs)
        has_timestamps |= arc->total_ns || (arc->calls && arc->caller != CALLER_UNKNOWN);
    if (has_timestamps && count_only_ns(profile) <= profile->sampled_ns / 2)
        return;
    profile->time_source = TIME_SAMPLES;
    array_each(arc, &profile->arcs)
        arc->self_ns = arc->total_ns = 0;
    array_each(function, &profile->functions)
        function->waiting_self_ns = function->waiting_total_ns = 0;
}

/* A walk of the sampled frames, which knows how often each thing is on the current stack. */
struct walk {
    struct profile *profile;
    struct walk_link {
        uint32_t first_child, next_sibling, edge;
    } * links;
    uint32_t *open_functions, *open_locations, *open_edges;
};

static void enter_frame(const struct walk *walk, uint32_t index)
{
    struct profile *profile = walk->profile;
    const struct profile_frame *frame = &profile->frames.items[index];
    struct profile_function *function = &profile->functions.items[frame->function];
    struct profile_location *location = &profile->locations.items[frame->location];
    struct profile_edge *edge = &profile->edges.items[walk->links[index].edge];
    bool gives_time = profile->time_source == TIME_SAMPLES;
    uint64_t total_ns = gives_time ? frame->total_ns : 0;

    function->seen = true;
    function->self_samples += frame->self_samples;
    function->self_ns += gives_time ? frame->self_ns : 0;
    location->self_samples += frame->self_samples;
    location->self_ns += frame->self_ns;
    if (!walk->open_functions[frame->function]++) {
        function->total_samples += frame->total_samples;
        function->total_ns += total_ns;
        edge->outer_samples += frame->total_samples;
        edge->outer_ns += total_ns;
    }
    if (!walk->open_locations[frame->location]++)
        location->total_samples += frame->total_samples;
    if (!walk->open_edges[walk->links[index].edge]++) {
        edge->samples += frame->total_samples;
        edge->ns += total_ns;
    }
}

static void leave_frame(const struct walk *walk, uint32_t index)
{
    const struct profile_frame *frame = &walk->profile->frames.items[index];
    walk->open_functions[frame->function]--;
    walk->open_locations[frame->location]--;
    walk->open_edges[walk->links[index].edge]--;
}

static void sum_stacks(struct profile *profile, struct index_map *edges)
{
    const struct profile_frame *frames = profile->frames.items;
    AUTO_FREE struct walk_link *links = memory_alloc(profile->frames.count, sizeof *links);
    uint32_t at = NO_INDEX;
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        if (!frames[i].total_samples && !frames[i].total_ns)
            continue;
        uint32_t parent = frames[i].parent;
        uint32_t *first = parent == NO_INDEX ? &at : &links[parent].first_child;
        uint32_t caller = parent == NO_INDEX ? NO_INDEX : frames[parent].function;
        links[i] = (struct walk_link){NO_INDEX, *first,
                                      edge_between(profile, edges, caller, frames[i].function)};
        *first = i;
    }

    AUTO_FREE uint32_t *functions = memory_alloc(profile->functions.count, sizeof *functions);
    AUTO_FREE uint32_t *locations = memory_alloc(profile->locations.count, sizeof *locations);
    AUTO_FREE uint32_t *open_edges = memory_alloc(profile->edges.count, sizeof *open_edges);
    const struct walk walk = {profile, links, functions, locations, open_edges};
    while (at != NO_INDEX) {
        enter_frame(&walk, at);
        uint32_t next = links[at].first_child;
        for (; next == NO_INDEX && at != NO_INDEX; at = frames[at].parent) {
            leave_frame(&walk, at);
            next = links[at].next_sibling;
        }
        at = next;
    }
}

static void mark_stack(struct profile *profile, uint32_t frame, bool *marked)
{
    for (; frame != NO_INDEX && !marked[frame]; frame = profile->frames.items[frame].parent) {
        marked[frame] = true;
        profile->functions.items[profile->frames.items[frame].function].seen = true;
    }
}

static void mark_heap_stacks(struct profile *profile)
{
    AUTO_FREE bool *marked = memory_alloc(profile->frames.count, sizeof *marked);
    array_each(site, &profile->heap_sites)
        mark_stack(profile, site->frame, marked);
    array_each(kind, &profile->kinds)
        array_each(site, &kind->sites)
            mark_stack(profile, site->frame, marked);
}

static bool had_probes(const struct profile *profile, const struct profile_process *process)
{
    array_each(mapping, &process->mappings)
        if (!mapping->unprobed && coverage_probed(profile->modules.items[mapping->module].coverage))
            return profile->recordings.items[process->recording].run.probed;
    return false;
}

static void sum_processes(struct profile *profile)
{
    array_each(thread, &profile->threads) {
        struct profile_process *process = &profile->processes.items[thread->process];
        thread->has_calls = thread->calls || had_probes(profile, process);
        process->calls += thread->calls;
        process->samples += thread->samples;
        process->ns += thread->ns;
    }
}

/* How the processes use a module. If they differ, the highest value counts. */
enum module_use {
    UNMAPPED,
    UNSELECTED,
    UNPROBED,
    PROBED
};

/* Leaves out the modules that only unselected processes have. A plan that was never planted counted
 * nothing, which is not a count of zero. */
static void sum_coverage(struct profile *profile)
{
    AUTO_FREE uint8_t *use = memory_alloc(profile->modules.count, sizeof *use);
    array_each(process, &profile->processes)
        array_each(mapping, &process->mappings) {
            uint8_t here = !process->selected ? UNSELECTED : mapping->unprobed ? UNPROBED : PROBED;
            use[mapping->module] = use[mapping->module] > here ? use[mapping->module] : here;
        }
    for (size_t i = 0; i < profile->modules.count; i++) {
        struct profile_module *module = &profile->modules.items[i];
        module->selected = use[i] != UNSELECTED;
        for (size_t kind = COVERAGE_JUMP; kind < COVERAGE_COUNT && module->selected; kind++)
            profile->coverage[use[i] == UNPROBED ? COVERAGE_SKIPPED : kind] +=
                module->coverage[kind];
    }
    array_each(function, &profile->functions)
        if (function->has_calls && use[function->module] == UNPROBED) {
            function->has_calls = false;
            function->coverage = COVERAGE_SKIPPED;
            function->reason = REASON_NEVER_PLANTED;
        }
}

static int compare_edges(const void *left, const void *right)
{
    const struct profile_edge *a = left, *b = right;
    return COMPARE(index_key_pair(a->caller, a->callee), index_key_pair(b->caller, b->callee));
}

void profile_compute_totals(struct profile *profile)
{
    struct index_map edges = {0};
    sum_samples(profile);
    choose_time_source(profile);
    sum_arcs(profile, &edges);
    sum_stacks(profile, &edges);
    index_map_free(&edges);
    array_sort(&profile->edges, compare_edges);
    mark_heap_stacks(profile);
    sum_processes(profile);
    sum_coverage(profile);
    array_each(function, &profile->functions) {
        function->has_time = profile->time_source == TIME_TIMESTAMPS
                                 ? function->has_calls && !function->count_only
                                 : profile->sample_count != 0;
        function->time_is_bound = profile->time_source == TIME_TIMESTAMPS && function->has_time &&
                                  function->coverage == COVERAGE_ENTRY_ONLY;
        profile->total_ns += function->self_ns;
    }
}
