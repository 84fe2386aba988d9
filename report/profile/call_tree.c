#include "report/profile/call_tree.h"

#include "base/index_map.h"
#include "base/memory.h"
#include "report/profile/events.h"
#include "report/recording/call_time.h"

/* Nodes in the order made, with only `function`, `parent`, `depth`, `self` and the flags. */
struct builder {
    struct call_tree tree;
    struct index_map children, overflows;
    uint32_t max_nodes, others;
    bool whole_paths; /* They start at the root, and not at their outermost focused function. */
};

static bool starts_path(const struct builder *builder, const struct profile *profile,
                        uint32_t function)
{
    return builder->whole_paths || profile->functions.items[function].focused;
}

static struct builder builder_new(uint32_t max_nodes)
{
    struct builder builder = {.max_nodes = max_nodes ? max_nodes : TREE_DEFAULT_NODES};
    array_push(&builder.tree.nodes, (struct tree_node){.function = TREE_ROOT, .parent = NO_INDEX});
    return builder;
}

static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t function)
{
    struct call_tree *tree = &builder->tree;
    if (tree->nodes.items[parent].function == TREE_OTHER)
        return parent;
    struct index_key key = {.a = parent, .b = function};
    if (tree->nodes.count - builder->others >= builder->max_nodes &&
        index_map_find(&builder->children, key) == NO_INDEX)
        key.b = function = TREE_OTHER;
    uint32_t child = index_map_intern(&builder->children, key, tree->nodes.count);
    if (child == tree->nodes.count) {
        builder->others += function == TREE_OTHER;
        array_push(&tree->nodes, (struct tree_node){.function = function,
                                                    .parent = parent,
                                                    .depth = tree->nodes.items[parent].depth + 1});
    }
    return child;
}

static void add_overflow(struct builder *builder, const struct profile *profile, uint32_t function,
                         uint32_t caller, uint64_t weight)
{
    /* Paths start at a focused function, so its caller may be out of view. */
    if (caller >= profile->functions.count || caller == function ||
        (profile->has_focus && !builder->whole_paths && profile->functions.items[function].focused))
        caller = NO_INDEX;
    struct call_tree *tree = &builder->tree;
    uint32_t index = index_map_intern(
        &builder->overflows, (struct index_key){.a = function, .b = caller}, tree->overflow.count);
    if (index == tree->overflow.count)
        array_push(&tree->overflow, (struct tree_overflow){function, caller, 0});
    tree->overflow.items[index].weight += weight;
}

static void add_stacks(struct builder *builder, const struct profile *profile, enum weight weight)
{
    const struct profile_frame *frames = profile->frames.items;
    AUTO_FREE struct frame_state {
        uint64_t self;
        uint32_t node;
        bool needed;
    } *states = memory_alloc(profile->frames.count, sizeof *states);

    array_each(site, &profile->heap_sites) {
        uint64_t self = weight_of_heap(&site->figures, weight);
        if (site->frame != NO_INDEX) {
            states[site->frame].self += self;
        } else if (self && !profile->has_focus) {
            uint32_t node = child_of(builder, 0, TREE_UNKNOWN);
            builder->tree.nodes.items[node].self += self;
        }
    }
    for (size_t i = profile->frames.count; i-- > 0;) {
        if (weight == WEIGHT_TIME || weight == WEIGHT_SAMPLES)
            states[i].self = weight == WEIGHT_TIME ? frames[i].self_ns : frames[i].self_samples;
        states[i].needed |= states[i].self != 0;
        if (frames[i].parent != NO_INDEX)
            states[frames[i].parent].needed |= states[i].needed;
    }
    for (size_t i = 0; i < profile->frames.count; i++) {
        uint32_t node = frames[i].parent == NO_INDEX ? 0 : states[frames[i].parent].node;
        if (!states[i].needed || (!node && !starts_path(builder, profile, frames[i].function)))
            continue;
        if (builder->tree.nodes.items[node].function == frames[i].function)
            builder->tree.nodes.items[node].recursive = true;
        else
            node = child_of(builder, node, frames[i].function);
        states[i].node = node;
        builder->tree.nodes.items[node].self += states[i].self;
        if (states[i].self && builder->tree.nodes.items[node].function == TREE_OTHER)
            add_overflow(builder, profile, frames[i].function,
                         frames[i].parent == NO_INDEX ? NO_INDEX
                                                      : frames[frames[i].parent].function,
                         states[i].self);
    }
}

#define STEP_CACHE_SIZE 131072

/* The first paths of a large program fill the tree before its real work has begun. So the whole
 * weight is cut into even strides, and at the end of each, the path of that moment is let into a
 * reserve as large as the tree. A path that weighs more than a few strides is then soon met. There
 * is one stride for every NODES_PER_STRIDE nodes that the tree may hold. */
#define NODES_PER_STRIDE 16

struct open_call {
    uint32_t arc, node;
    struct call_timer timer;
};

struct replay {
    struct builder *builder;
    const struct profile *profile;
    bool timed;
    ARRAY(struct open_call) path; /* The thread's stack, after the root. */
    uint64_t *overflow;           /* By arc: its weight in the "other" nodes. */
    uint64_t stride;
    uint64_t weight, events; /* Since the last stride. */
    uint32_t era;            /* How many paths were let in. */
    /* Remembers where a call of an arc leads from a node, which is slow to find. A step to "other"
     * holds only for its era, since the path may be let in later. Any other step holds for good. */
    struct replay_step {
        uint32_t from, arc_plus_one, to, last_era;
    } cache[STEP_CACHE_SIZE];
};

/* The node that a call along `arc` leads to. A recursive call goes back to its function's node, so
 * that the tree does not grow with the depth of the recursion.
 *
 * By time, it goes back only if that drops no function from the path: each must keep the time for
 * which it is on the stack, as in the flat profile. So a, b, a is a path of three nodes, and only
 * the next call of b folds. */
static uint32_t find_step(const struct replay *replay, uint32_t from, uint32_t arc)
{
    uint32_t function = replay->profile->arcs.items[arc].callee;
    struct call_tree *tree = &replay->builder->tree;
    if (!from && !starts_path(replay->builder, replay->profile, function))
        return 0;
    uint32_t above = from;
    bool drops_function = false;
    for (; above && tree->nodes.items[above].function != function;
         above = tree->nodes.items[above].parent)
        drops_function |= !tree->nodes.items[above].repeats;
    if (above && !(replay->timed && drops_function)) {
        tree->nodes.items[above].recursive = true;
        return above;
    }
    uint32_t child = child_of(replay->builder, from, function);
    tree->nodes.items[child].repeats = above && tree->nodes.items[child].function == function;
    return child;
}

static inline uint32_t step_from(struct replay *replay, uint32_t from, uint32_t arc)
{
    struct replay_step *step = &replay->cache[(from * 40503U + arc) % STEP_CACHE_SIZE];
    if (step->from != from || step->arc_plus_one != arc + 1 || step->last_era < replay->era) {
        uint32_t to = find_step(replay, from, arc);
        bool lasts = to == from || replay->builder->tree.nodes.items[to].function != TREE_OTHER;
        *step = (struct replay_step){from, arc + 1, to, lasts ? UINT32_MAX : replay->era};
    }
    return step->to;
}

static void let_path_in(struct replay *replay)
{
    struct open_call *path = replay->path.items;
    replay->weight = replay->events = 0;
    replay->era++;
    replay->builder->max_nodes *= 2;
    for (size_t i = 1; i < replay->path.count; i++)
        path[i].node = step_from(replay, path[i - 1].node, path[i].arc);
    replay->builder->max_nodes /= 2;
}

/* Adds to the own weight of the call at the top of the path. */
static inline void charge(struct replay *replay, uint64_t weight)
{
    replay->weight += weight;
    /* Waiting for as many events as there are frames keeps a deep stack from costing more. */
    if (replay->weight >= replay->stride && replay->events >= replay->path.count)
        let_path_in(replay);
    const struct open_call *top = array_last(&replay->path);
    struct tree_node *node = &replay->builder->tree.nodes.items[top->node];
    node->self += weight;
    if (node->function == TREE_OTHER)
        replay->overflow[top->arc] += weight;
}

static void replay_event(struct replay *replay, const struct call_event *event)
{
    replay->events++;
    struct open_call *top = array_last(&replay->path);
    if (!event_enters(event)) {
        if (replay->timed)
            charge(replay, call_timer_stop(&top->timer, &top[-1].timer, event->ns).self);
        replay->path.count--;
        return;
    }
    uint32_t node = step_from(replay, top->node, event->arc);
    top = array_extend(&replay->path, 1);
    top->arc = event->arc;
    top->node = node;
    if (replay->timed)
        call_timer_start(&top->timer, event->ns);
    else
        charge(replay, event->step == STEP_CALL);
}

static struct error *add_events(struct builder *builder, const struct profile *profile, bool timed,
                                struct progress *progress)
{
    AUTO_FREE struct replay *replay = NEW(struct replay);
    AUTO_FREE uint64_t *overflow = memory_alloc(profile->arcs.count, sizeof *overflow);
    replay->overflow = overflow;
    replay->builder = builder;
    replay->profile = profile;
    replay->timed = timed;
    replay->stride =
        ((timed ? profile->total_ns : profile->calls) / builder->max_nodes + 1) * NODES_PER_STRIDE;
    array_push(&replay->path, (struct open_call){0});
    struct event_reader *reader = events_open(profile, progress);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        if (!profile->threads.items[thread].selected)
            continue;
        events_start(reader, thread);
        const struct call_event *events;
        for (size_t count; (count = events_read(reader, &events));)
            for (size_t i = 0; i < count; i++)
                replay_event(replay, &events[i]);
    }
    builder->tree.nodes.items[0].self = 0; /* What happened outside every function in view. */
    for (size_t i = 0; i < profile->arcs.count; i++)
        if (overflow[i])
            add_overflow(builder, profile, profile->arcs.items[i].callee,
                         profile->arcs.items[i].caller, overflow[i]);
    array_free(&replay->path);
    return events_close(reader);
}

static int compare_self(const void *left, const void *right, void *nodes)
{
    const struct tree_node *all = nodes;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return all[a].self != all[b].self ? COMPARE(all[b].self, all[a].self) : COMPARE(a, b);
}

static int compare_totals(const void *left, const void *right, void *nodes)
{
    const struct tree_node *all = nodes;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return all[a].total != all[b].total ? COMPARE(all[b].total, all[a].total) : COMPARE(a, b);
}

static uint32_t *sorted_nodes(const struct call_tree *tree,
                              int (*compare)(const void *, const void *, void *))
{
    uint32_t *order = memory_alloc(tree->nodes.count, sizeof *order);
    for (uint32_t i = 0; i < tree->nodes.count; i++)
        order[i] = i;
    qsort_r(order, tree->nodes.count, sizeof *order, compare, tree->nodes.items);
    return order;
}

/* Each path is walked apart, so without a limit the time would be the square of the depth. */
#define MAX_REVERSED_DEPTH 1000

/* The first two levels, each function and its callers, always have room. Their figures are then
 * whole, and there are no more of them than the profile has edges. */
static void add_first_levels(struct builder *builder, const struct call_tree *forward)
{
    uint32_t max_nodes = builder->max_nodes;
    builder->max_nodes = UINT32_MAX;
    array_each(node, &forward->nodes) {
        if (!node->self || node->function == TREE_OTHER)
            continue;
        uint32_t first = child_of(builder, 0, node->function);
        if (node->parent)
            child_of(builder, first, forward->nodes.items[node->parent].function);
    }
    array_each(part, &forward->overflow) {
        uint32_t node = child_of(builder, 0, part->function);
        if (part->caller != NO_INDEX)
            node = child_of(builder, node, part->caller);
        node = child_of(builder, node, TREE_OTHER);
        builder->tree.nodes.items[node].self += part->weight;
    }
    builder->max_nodes = max_nodes + (uint32_t)builder->tree.nodes.count - builder->others - 1;
}

/* Heaviest paths first, so that those that do not fit are the lightest. */
static void add_reversed(struct builder *builder, const struct call_tree *forward)
{
    add_first_levels(builder, forward);
    const struct tree_node *nodes = forward->nodes.items;
    AUTO_FREE uint32_t *order = sorted_nodes(forward, compare_self);
    for (size_t i = 0; i < forward->nodes.count && nodes[order[i]].self; i++) {
        if (nodes[order[i]].function == TREE_OTHER)
            continue;
        uint32_t node = 0;
        for (uint32_t at = order[i]; at; at = nodes[at].parent) {
            bool too_deep = builder->tree.nodes.items[node].depth == MAX_REVERSED_DEPTH;
            node = child_of(builder, node, too_deep ? TREE_OTHER : nodes[at].function);
            builder->tree.nodes.items[node].recursive |= nodes[at].recursive;
            if (builder->tree.nodes.items[node].function == TREE_OTHER)
                break;
        }
        builder->tree.nodes.items[node].self += nodes[order[i]].self;
    }
}

/* Leaves weight only on the calls of focused functions, so that reversing the tree gives their
 * callers. Each has its own calls, and any other weight with all that lies beneath it. */
static void gather_at_focus(struct call_tree *tree, const struct profile *profile,
                            enum weight weight)
{
    const struct profile_function *functions = profile->functions.items;
    struct tree_node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *owners = memory_alloc(tree->nodes.count, sizeof *owners);
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        uint32_t function = nodes[i].function;
        bool focused = function < profile->functions.count && functions[function].focused;
        uint32_t above = weight == WEIGHT_CALLS ? 0 : owners[nodes[i].parent];
        owners[i] = above ?: focused ? i : 0;
        uint64_t self = nodes[i].self;
        nodes[i].self = 0;
        nodes[owners[i]].self += self;
    }
    nodes[0].self = 0;
    /* Of the paths that did not fit, only a focused function's own calls are known. */
    array_each(part, &tree->overflow)
        if (weight == WEIGHT_CALLS && !functions[part->function].focused)
            part->weight = 0;
}

/* Sums the totals, drops the nodes that have none, and links the rest. */
static void finish_tree(struct call_tree *tree)
{
    struct tree_node *nodes = tree->nodes.items;
    for (size_t i = tree->nodes.count; i-- > 0;) {
        nodes[i].total += nodes[i].self;
        nodes[i].first_child = nodes[i].next_sibling = NO_INDEX;
        if (i)
            nodes[nodes[i].parent].total += nodes[i].total;
    }
    AUTO_FREE uint32_t *moved_to = memory_alloc(tree->nodes.count, sizeof *moved_to);
    uint32_t kept = 1;
    for (size_t i = 1; i < tree->nodes.count; i++)
        if (nodes[i].total) {
            nodes[i].parent = moved_to[nodes[i].parent];
            moved_to[i] = kept;
            nodes[kept++] = nodes[i];
        }
    tree->nodes.count = kept;
    AUTO_FREE uint32_t *order = sorted_nodes(tree, compare_totals);
    for (size_t i = kept; i-- > 0;)
        if (order[i]) {
            struct tree_node *node = &nodes[order[i]];
            node->next_sibling = nodes[node->parent].first_child;
            nodes[node->parent].first_child = order[i];
        }
}

struct error *call_tree_build(const struct profile *profile, const struct tree_options *options,
                              struct call_tree *tree)
{
    *tree = (struct call_tree){0};
    enum weight weight = options->weight;
    if (weight == WEIGHT_DEFAULT)
        weight = weight_by_default(profile);
    TRY(weight_require(profile, weight));

    struct builder builder = builder_new(options->max_nodes);
    builder.whole_paths = options->reverse;
    struct error *error = NULL;
    if (weight_is_replayed(profile, weight))
        error = add_events(&builder, profile, weight == WEIGHT_TIME, options->progress);
    else
        add_stacks(&builder, profile, weight);
    index_map_free(&builder.children);
    index_map_free(&builder.overflows);
    if (options->reverse) {
        struct call_tree forward = builder.tree;
        builder = builder_new(options->max_nodes);
        struct call_tree shown = forward;
        if (profile->has_focus)
            gather_at_focus(&forward, profile, weight);
        if (profile->has_focus && weight != WEIGHT_CALLS)
            shown.overflow.count = 0;
        add_reversed(&builder, &shown);
        index_map_free(&builder.children);
        builder.tree.overflow = forward.overflow;
        array_free(&forward.nodes);
    }
    finish_tree(&builder.tree);
    *tree = builder.tree;
    tree->weight = weight;
    return error;
}

void call_tree_free(struct call_tree *tree)
{
    array_free(&tree->nodes);
    array_free(&tree->overflow);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t at, bool into_children)
{
    const struct tree_node *nodes = tree->nodes.items;
    uint32_t next = into_children ? nodes[at].first_child : NO_INDEX;
    for (; next == NO_INDEX && at != NO_INDEX; at = nodes[at].parent)
        next = nodes[at].next_sibling;
    return next;
}

const char *tree_node_label(const struct profile *profile, const struct tree_node *node)
{
    switch (node->function) {
    case TREE_ROOT:
        return "[all]";
    case TREE_OTHER:
        return "[other]";
    case TREE_UNKNOWN:
        return "[unknown]";
    default:
        return profile->functions.items[node->function].label;
    }
}
