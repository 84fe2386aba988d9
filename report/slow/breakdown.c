#include "report/slow/breakdown.h"

#include <sys/param.h>

#include "base/text.h"

/* Of the parts that events make. The calls along further paths count as their callers' own time. */
#define MAX_CALLED_PARTS 100000

#define MAX_VALUED_CALLS 5

/* A wait that is over this many times as long as a whole call is another call's. */
#define FOREIGN_WAIT_FACTOR 4

struct open_part {
    uint32_t part; /* Its caller's if it has none of its own. */
    bool owns_time;
    uint64_t began_ns;
};

struct builder {
    const struct profile *profile;
    const struct slow_call *call;
    struct breakdown *tree;
    ARRAY(struct open_part) stack;
    size_t called_parts; /* The first so many are from events. */
};

static struct index_key key_of(struct breakdown *tree, const struct part *part)
{
    return (struct index_key){index_key_pair(part->parent, part->function), part->kind,
                              index_map_text(&tree->paths, part->waits_in)};
}

/* Finds or adds the child of `wanted.parent` that is of the same kind and name. */
static uint32_t intern(struct breakdown *tree, struct part wanted)
{
    uint32_t index = index_map_intern(&tree->paths, key_of(tree, &wanted), tree->parts.count);
    if (index == tree->parts.count) {
        wanted.depth = tree->parts.items[wanted.parent].depth + 1;
        array_push(&tree->parts, wanted);
    }
    return index;
}

static uint32_t find_callee(struct breakdown *tree, uint32_t parent, uint32_t function)
{
    return index_map_find(&tree->paths,
                          key_of(tree, &(struct part){.parent = parent, .function = function}));
}

static void drop_valued(struct breakdown *tree)
{
    array_each(label, &tree->valued)
        call_label_release(label);
    tree->valued.count = tree->valued_count = 0;
}

static void note_values(const struct builder *builder, const struct call_event *event)
{
    struct breakdown *tree = builder->tree;
    struct call_label label = call_label_begin(builder->profile, event);
    if (event_enters(event) && label.arguments && tree->valued_count++ < MAX_VALUED_CALLS)
        array_push(&tree->valued, call_label_keep(label));
    array_each(known, &tree->valued)
        if (!event_enters(event) && known->arguments == event->values)
            known->result = call_values_keep(call_label_end(label, event).result);
}

static void begin_tree(struct builder *builder)
{
    struct breakdown *tree = builder->tree;
    drop_valued(tree);
    tree->parts.count = builder->stack.count = 0;
    tree->overflows = false;
    index_map_free(&tree->paths);
    tree->paths = (struct index_map){0};
    array_push(
        &tree->parts,
        (struct part){.function = builder->profile->arcs.items[builder->call->entry.arc].callee,
                      .parent = NO_INDEX,
                      .calls = 1,
                      .ns = builder->call->ns,
                      .is_exact = true});
}

/* A function that calls itself stays one part. */
static void enter_part(struct builder *builder, uint32_t function, const struct call_event *event)
{
    struct breakdown *tree = builder->tree;
    uint32_t parent = array_last(&builder->stack)->part, index = parent;
    if (tree->parts.items[parent].function != function)
        index = tree->parts.count < MAX_CALLED_PARTS
                    ? intern(tree, (struct part){.parent = parent,
                                                 .function = function,
                                                 .is_exact = builder->profile->run.timed})
                    : find_callee(tree, parent, function);
    if (index == NO_INDEX) {
        tree->overflows = true;
        index = parent;
    } else {
        tree->parts.items[index].calls += event->step == STEP_CALL;
    }
    array_push(&builder->stack, (struct open_part){index, index != parent, event->ns});
}

/* Returns whether the event has ended the call. */
static bool add_event(struct builder *builder, const struct call_event *event)
{
    struct breakdown *tree = builder->tree;
    uint32_t function = builder->profile->arcs.items[event->arc].callee;
    if (builder->stack.count && event->values)
        note_values(builder, event);
    if (!builder->stack.count) {
        if (!event_enters(event))
            call_label_release(&tree->callers.items[--tree->callers.count]);
        else if (event_is_same(event, &builder->call->entry))
            array_push(&builder->stack, (struct open_part){0});
        else
            array_push(&tree->callers, call_label_keep(call_label_begin(builder->profile, event)));
    } else if (event_enters(event)) {
        enter_part(builder, function, event);
    } else if (builder->stack.count > 1) {
        const struct open_part *open = &builder->stack.items[--builder->stack.count];
        if (open->owns_time && tree->parts.items[open->part].is_exact)
            tree->parts.items[open->part].ns += event->ns - open->began_ns;
    } else if (event_is_same(event, &builder->call->exit)) {
        return true;
    } else {
        begin_tree(builder); /* That was an earlier call, which took no time. */
    }
    return false;
}

static void add_events(struct builder *builder, struct event_reader *reader)
{
    const struct call_event *events;
    events_start_at(reader, builder->call->thread, builder->call->entry.run_ns);
    for (size_t count; (count = events_read(reader, &events));)
        for (size_t i = 0; i < count; i++)
            if (add_event(builder, &events[i]))
                return;
}

static bool is_under(const struct breakdown *tree, uint32_t index, uint32_t ancestor)
{
    while (index != NO_INDEX && index > ancestor)
        index = tree->parts.items[index].parent;
    return index == ancestor;
}

/* The part under `parent` in which events saw the function run, or NO_INDEX. It need not be a
 * child, since a sampled stack lacks the functions that left by a tail call. */
static uint32_t find_called(const struct builder *builder, uint32_t parent, uint32_t function)
{
    struct breakdown *tree = builder->tree;
    if (tree->parts.items[parent].function == function)
        return parent;
    uint32_t found = find_callee(tree, parent, function);
    if (found < builder->called_parts)
        return found;
    found = NO_INDEX;
    if (!builder->profile->functions.items[function].has_calls)
        return found;
    for (uint32_t i = parent + 1; i < builder->called_parts; i++)
        if (tree->parts.items[i].function == function && is_under(tree, i, parent) &&
            (found == NO_INDEX || tree->parts.items[i].ns > tree->parts.items[found].ns))
            found = i;
    return found;
}

typedef ARRAY(uint32_t) function_list;

/* How many frames of the stack, from its root, are those of the call's callers. */
static size_t count_outer_frames(const struct breakdown *tree, const function_list *stack)
{
    size_t outer = 0;
    array_each(caller, &tree->callers)
        for (size_t i = outer; i < stack->count; i++)
            if (stack->items[i] == caller->function) {
                outer = i + 1;
                break;
            }
    return outer;
}

/* The part for the function that the sample found running, or NO_INDEX if its stack is not the
 * call's. `is_inside` says that it was taken while the call ran. */
static uint32_t place_stack(const struct builder *builder, uint32_t frame, bool is_inside)
{
    const struct profile *profile = builder->profile;
    struct breakdown *tree = builder->tree;
    size_t depth = 0;
    for (uint32_t at = frame; at != NO_INDEX; at = profile->frames.items[at].parent)
        depth++;
    AUTO_ARRAY function_list stack = {0};
    (void)array_extend(&stack, depth);
    for (uint32_t at = frame; at != NO_INDEX; at = profile->frames.items[at].parent)
        stack.items[--depth] = profile->frames.items[at].function;

    uint32_t part = 0;
    size_t outer = count_outer_frames(tree, &stack), next = outer;
    for (size_t i = outer; i < stack.count; i++) {
        uint32_t called = find_called(builder, part, stack.items[i]);
        part = called == NO_INDEX ? part : called;
        next = called == NO_INDEX ? next : i + 1;
    }
    if (next == outer && !is_inside)
        return NO_INDEX;
    for (; next && next < stack.count; next++)
        if (tree->parts.items[part].function != stack.items[next])
            part = intern(tree, (struct part){.parent = part, .function = stack.items[next]});
    return part;
}

static void add_sample(const struct builder *builder, const struct timed_sample *sample)
{
    static const enum part_kind kinds[] = {[SAMPLE_RUNNING] = PART_COMPUTING,
                                           [SAMPLE_BLOCKED] = PART_BLOCKED,
                                           [SAMPLE_RUNNABLE] = PART_RUNNABLE,
                                           [SAMPLE_PROFILER] = PART_PROFILER};
    /* Under --times a call's duration is already without the profiler's time. */
    if (!sample->ns || (sample->state == SAMPLE_PROFILER && builder->profile->run.timed))
        return;
    /* The ends of a wait are known only roughly, so one from next to the call may reach into it. */
    const struct slow_call *call = builder->call;
    bool is_whole = !call->entry.at_gap && !call->exit.at_gap;
    if (sample->state == SAMPLE_BLOCKED && is_whole &&
        sample->uncut_ns / FOREIGN_WAIT_FACTOR > call->exit.run_ns - call->entry.run_ns)
        return;
    bool is_inside = sample->state == SAMPLE_RUNNING ||
                     (sample->from_ns > call->entry.run_ns && sample->to_ns < call->exit.run_ns) ||
                     sample->to_ns - sample->from_ns > call->ns / 2;
    /* A wait for a core has the stack of the next stop, which may have come after the call. */
    bool has_own_stack = is_inside && sample->state != SAMPLE_RUNNABLE;
    uint32_t parent =
        sample->frame == NO_INDEX ? 0 : place_stack(builder, sample->frame, has_own_stack);
    if (parent == NO_INDEX && !is_inside)
        return;
    parent = parent == NO_INDEX ? 0 : parent;
    struct breakdown *tree = builder->tree;
    uint32_t leaf = intern(tree, (struct part){.kind = kinds[sample->state],
                                               .function = NO_INDEX,
                                               .waits_in = sample->waits_in,
                                               .parent = parent});
    tree->parts.items[leaf].ns += sample->ns;
    tree->has_samples = true;
}

/* Sums the samples up the tree. They are coarser than timestamps, so where they claim more time
 * than timestamps leave to them, they are scaled down. Where they claim less, the rest is marked.
 */
static void settle_times(struct breakdown *tree)
{
    size_t count = tree->parts.count;
    AUTO_FREE struct {
        uint64_t exact_ns, sampled_ns; /* Of its children. */
        double scale;
    } *sums = memory_alloc(count, sizeof *sums);
    for (size_t i = count; --i;) {
        struct part *part = &tree->parts.items[i];
        part->ns += part->is_exact ? 0 : sums[i].sampled_ns;
        *(part->is_exact ? &sums[part->parent].exact_ns : &sums[part->parent].sampled_ns) +=
            part->ns;
    }
    for (uint32_t i = 0; i < count; i++) {
        struct part *part = &tree->parts.items[i];
        if (!part->is_exact) {
            sums[i].scale = sums[part->parent].scale;
            part->ns = (uint64_t)((double)part->ns * sums[i].scale);
            continue;
        }
        uint64_t own_ns = part->ns - MIN(sums[i].exact_ns, part->ns), seen_ns = sums[i].sampled_ns;
        sums[i].scale = seen_ns > own_ns ? (double)own_ns / (double)seen_ns : 1;
        if (seen_ns && seen_ns < own_ns)
            intern(tree, (struct part){.kind = PART_UNSAMPLED,
                                       .function = NO_INDEX,
                                       .parent = i,
                                       .ns = own_ns - seen_ns});
    }
}

static int compare_shortest_first(const void *left, const void *right)
{
    const struct part *a = *(struct part *const *)left, *b = *(struct part *const *)right;
    return COMPARE(a->ns, b->ns) ?: COMPARE(b, a);
}

static void link_children(struct breakdown *tree)
{
    AUTO_ARRAY ARRAY(struct part *) order = {0};
    array_each(part, &tree->parts) {
        part->first_child = part->next_sibling = NO_INDEX;
        if (part->parent != NO_INDEX)
            array_push(&order, part);
    }
    array_sort(&order, compare_shortest_first);
    array_each(part, &order) {
        struct part *parent = &tree->parts.items[(*part)->parent];
        (*part)->next_sibling = parent->first_child;
        parent->first_child = (uint32_t)(*part - tree->parts.items);
    }
}

struct error *breakdown_build(const struct profile *profile, struct event_reader *reader,
                              const struct slow_call *call, struct breakdown *breakdown)
{
    *breakdown = (struct breakdown){0};
    struct builder builder = {.profile = profile, .call = call, .tree = breakdown};
    begin_tree(&builder);
    add_events(&builder, reader);
    array_free(&builder.stack);
    builder.called_parts = breakdown->parts.count;

    AUTO_ARRAY timed_sample_list samples = {0};
    TRY(timed_samples_read(profile, call->thread,
                           (struct time_span){call->entry.run_ns, call->exit.run_ns}, &samples));
    array_each(sample, &samples)
        add_sample(&builder, sample);
    settle_times(breakdown);
    link_children(breakdown);
    return NULL;
}

char *part_describe_state(const struct part *part)
{
    static const char *const states[] = {
        [PART_COMPUTING] = "computing",         [PART_BLOCKED] = "blocked",
        [PART_RUNNABLE] = "waiting for a core", [PART_PROFILER] = "in the profiler",
        [PART_UNSAMPLED] = "between samples",
    };
    AUTO_FREE char *system_call = part->waits_in ? text_printable(part->waits_in) : NULL;
    return memory_format("%s%s%s", states[part->kind], system_call ? " in " : "",
                         system_call ?: "");
}

void breakdown_free(struct breakdown *breakdown)
{
    drop_valued(breakdown);
    array_free(&breakdown->valued);
    array_each(label, &breakdown->callers)
        call_label_release(label);
    array_free(&breakdown->callers);
    array_free(&breakdown->parts);
    index_map_free(&breakdown->paths);
}
