#include "launcher/stacks/named_stacks.h"

#include "arch/untabled.h"
#include "launcher/stacks/jit.h"
#include "launcher/stacks/recursion.h"

struct process_jit {
    uint32_t process;
    struct jit *jit;
    UT_hash_handle hh;
};

static struct jit *jit_of(struct named_stacks *stacks, const struct thread *thread,
                          target_addr address)
{
    struct process_jit *found;
    HASH_FIND(hh, stacks->jits, &thread->process->record, sizeof found->process, found);
    if (!found) {
        found = NEW(struct process_jit);
        found->process = thread->process->record;
        found->jit = jit_open(thread, maps_find(&thread->process->space->maps, address));
        HASH_ADD(hh, stacks->jits, process, sizeof found->process, found);
    }
    return found->jit;
}

/* `*jit` is NULL until the first frame of the stack that is in anonymous code. */
static struct stack_node *child_of(struct named_stacks *stacks, const struct thread *thread,
                                   const struct code_map *code, struct stack_node *parent,
                                   target_addr address, struct jit **jit)
{
    const struct mapping *mapping = code_map_find(code, address);
    struct code_place place = {.address = address, .function = NO_INDEX};
    if (mapping && mapping->module) {
        place.module = mapping->module;
        place.address -= mapping->bias;
    } else if (mapping) {
        if (!*jit) {
            *jit = jit_of(stacks, thread, address);
            jit_begin_stack(*jit, thread, code->space);
        }
        place.origin = *jit;
        place.function = jit_version_at(*jit, code->space, address);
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

struct stack_node *named_stacks_intern(struct named_stacks *stacks, const struct thread *thread,
                                       const struct code_map *code, unwind_frames *frames)
{
    recursion_fold(frames);
    struct stack_node *node = NULL;
    struct jit *jit = NULL;
    for (size_t i = frames->count; i--;)
        node = child_of(stacks, thread, code, node, unwind_frame_address(&frames->items[i]), &jit);
    return node;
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
        jit_name_frame(place->origin, out->writer, place->function, frame);
    if (!place->module)
        return;
    image_fetch_debug_file(place->module->image);
    uint32_t function = function_running_at(place->module->image, place->address);
    if (function != NO_INDEX)
        frame->function = module_function_record(out->modules, place->module, function);
}

struct named_stacks named_stacks_create(struct frame_writer out)
{
    return (struct named_stacks){.tree = {.out = out, .name_frame = name_frame}};
}

static void free_jit(struct process_jit *entry)
{
    jit_free(entry->jit);
    free(entry);
}

void named_stacks_free(struct named_stacks *stacks)
{
    stack_tree_clear(&stacks->tree);
    HASH_RELEASE(stacks->jits, free_jit);
}
