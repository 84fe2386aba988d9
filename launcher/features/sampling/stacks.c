#include "launcher/features/sampling/stacks.h"

#include "arch/untabled.h"
#include "launcher/features/sampling/jit.h"
#include "launcher/features/sampling/recursion.h"
#include "launcher/modules/code_map.h"

/* A larger tree is emptied at a checkpoint. That forces all names to be looked up, so the limit is
 * higher while some are still to come from a JIT or a debuginfod server. */
#define MAX_NODES 100000
#define MAX_NODES_WHILE_WAITING 1000000

struct sum {
    struct sample_place place;
    uint64_t count, ns;
    UT_hash_handle hh;
};

struct process_jit {
    uint32_t process;
    struct jit *jit;
    UT_hash_handle hh;
};

struct stacks {
    struct stack_tree tree; /* The origin of a place is its struct jit, if it has one. */
    struct sum *sums;
    struct process_jit *jits;
};

static struct jit *jit_of(struct stacks *stacks, const struct probed_thread *thread)
{
    struct process_jit *found;
    HASH_FIND(hh, stacks->jits, &thread->target->process->record, sizeof found->process, found);
    if (!found) {
        found = NEW(struct process_jit);
        found->process = thread->target->process->record;
        found->jit = jit_open(thread->target);
        HASH_ADD(hh, stacks->jits, process, sizeof found->process, found);
    }
    return found->jit;
}

static struct stack_node *child_of(struct stacks *stacks, const struct probed_thread *thread,
                                   struct stack_node *parent, target_addr address)
{
    const struct mapping *mapping = code_map_find(thread->space->code, address);
    struct code_place place = {.address = address, .function = NO_INDEX};
    if (mapping && mapping->module) {
        place.module = mapping->module;
        place.address -= mapping->bias;
    } else if (mapping) {
        place.origin = jit_of(stacks, thread);
    }
    struct stack_node *node = stack_tree_find(&stacks->tree, parent, &place);
    if (node)
        return node;
    node = stack_tree_add(&stacks->tree, parent, &place);
    node->is_name_pending |=
        place.origin || (place.module && image_may_fetch_debug_file(place.module->image));
    if (place.module)
        image_read_functions_early(place.module->image);
    if (place.origin)
        jit_note_address(place.origin, mapping, address);
    return node;
}

struct stack_node *stacks_intern(struct stacks *stacks, const struct probed_thread *thread,
                                 unwind_frames *frames)
{
    recursion_fold(frames);
    struct stack_node *node = NULL;
    for (size_t i = frames->count; i--;)
        node = child_of(stacks, thread, node, unwind_frame_address(&frames->items[i]));
    return node;
}

void stacks_charge(struct stacks *stacks, const struct sample_place *place, uint64_t count,
                   uint64_t ns)
{
    struct sum *sum;
    HASH_FIND(hh, stacks->sums, place, sizeof *place, sum);
    if (!sum) {
        sum = NEW(struct sum);
        sum->place = *place;
        HASH_ADD(hh, stacks->sums, place, sizeof *place, sum);
    }
    sum->count += count;
    sum->ns += ns;
}

/* Where a function's size is not known, only the code that it leads to is given its name. */
static uint32_t function_running_at(struct image *image, link_addr address)
{
    uint32_t index = image_function_at(image, address);
    size_t count, size;
    const struct image_function *function =
        index == NO_INDEX ? NULL : &image_functions(image, &count)[index];
    if (!function || !function->may_end_sooner)
        return index;
    /* Where segments overlap, a function can have fewer bytes than its size. */
    const uint8_t *bytes = image_bytes_at(image, function->address, &size);
    if (size < function->size)
        return index;
    struct untabled_reader *reader = untabled_reader_new();
    bool is_reached = untabled_reaches(
        reader, (struct code_position){bytes, function->size, address - function->address});
    untabled_reader_free(reader);
    return is_reached ? index : NO_INDEX;
}

static void name_frame(const struct frame_writer *out, const struct code_place *place,
                       struct frame_record *frame)
{
    if (place->origin)
        jit_name_frame(place->origin, out->writer, frame);
    if (!place->module)
        return;
    image_fetch_debug_file(place->module->image);
    uint32_t function = function_running_at(place->module->image, place->address);
    if (function != NO_INDEX)
        frame->function = module_function_record(out->modules, place->module, function);
}

struct stacks *stacks_create(struct frame_writer out)
{
    struct stacks *stacks = NEW(struct stacks);
    stacks->tree = (struct stack_tree){.out = out, .name_frame = name_frame};
    return stacks;
}

static void write_sums(struct stacks *stacks, bool all)
{
    struct sum *sum, *next;
    HASH_ITER(hh, stacks->sums, sum, next) {
        const struct sample_place *place = &sum->place;
        if (!all && place->node && place->node->is_name_pending)
            continue;
        recording_add_sample(stacks->tree.out.writer,
                             &(struct sample_record){
                                 .thread = place->thread,
                                 .frame = stack_tree_record(&stacks->tree, place->node),
                                 .count = sum->count,
                                 .ns = sum->ns,
                                 .truncated = place->truncated,
                                 .waits_in = place->waits_in,
                             });
        HASH_DEL(stacks->sums, sum); // NOLINT(clang-analyzer-unix.Malloc): HASH_ITER allows this.
        free(sum);
    }
}

uint32_t stacks_frame_record(struct stacks *stacks, struct stack_node *node)
{
    return stack_tree_record(&stacks->tree, node);
}

void stacks_empty(struct stacks *stacks)
{
    write_sums(stacks, true);
    stack_tree_clear(&stacks->tree);
}

bool stacks_checkpoint(struct stacks *stacks)
{
    write_sums(stacks, false);
    return stacks->tree.nodes.count >= (stacks->sums ? MAX_NODES_WHILE_WAITING : MAX_NODES);
}

static void free_jit(struct process_jit *entry)
{
    jit_free(entry->jit);
    free(entry);
}

void stacks_finish(struct stacks *stacks)
{
    stacks_empty(stacks);
    HASH_RELEASE(stacks->jits, free_jit);
    free(stacks);
}
