#include "launcher/sampling/stacks.h"

#include "arch/untabled.h"
#include "launcher/sampling/jit.h"
#include "launcher/sampling/recursion.h"

/* More nodes are kept while some wait for their names. */
#define MAX_NODES 100000
#define MAX_NODES_WHILE_WAITING 1000000

struct node_key {
    struct stack_node *parent;
    struct module *module; /* With neither this nor `jit`, the address is in no known code. */
    struct jit *jit;
    link_addr address;
};

struct stack_node {
    struct node_key key;
    uint32_t record; /* NO_INDEX until it is written. */
    bool waiting;    /* It or a caller has no name yet. */
    UT_hash_handle hh;
};

struct sum {
    struct place place;
    uint64_t count, ns;
    UT_hash_handle hh;
};

struct process_jit {
    uint32_t process;
    struct jit *jit;
    UT_hash_handle hh;
};

struct stacks {
    struct modules *modules;
    struct source_lines *lines;
    struct stack_node *nodes;
    struct sum *sums;
    struct process_jit *jits;
    ARRAY(struct stack_node *) unwritten;
};

struct stacks *stacks_create(struct modules *modules, struct source_lines *lines)
{
    struct stacks *stacks = NEW(struct stacks);
    stacks->modules = modules;
    stacks->lines = lines;
    return stacks;
}

static struct jit *jit_of(struct stacks *stacks, const struct thread *thread)
{
    struct process_jit *found;
    HASH_FIND(hh, stacks->jits, &thread->process->record, sizeof found->process, found);
    if (!found) {
        found = NEW(struct process_jit);
        found->process = thread->process->record;
        found->jit = jit_open(thread);
        HASH_ADD(hh, stacks->jits, process, sizeof found->process, found);
    }
    return found->jit;
}

static struct stack_node *child_of(struct stacks *stacks, const struct thread *thread,
                                   struct stack_node *parent, target_addr address)
{
    const struct mapping *mapping = space_mapping_at(thread->process->space, address);
    struct node_key key = {.parent = parent, .address = address};
    if (mapping && mapping->module) {
        key.module = mapping->module;
        key.address -= mapping->bias;
    } else if (mapping) {
        key.jit = jit_of(stacks, thread);
    }
    struct stack_node *node;
    HASH_FIND(hh, stacks->nodes, &key, sizeof key, node);
    if (node)
        return node;
    node = NEW(struct stack_node);
    node->key = key;
    node->record = NO_INDEX;
    node->waiting = key.jit || (parent && parent->waiting) ||
                    (key.module && image_may_fetch_debug_file(key.module->image));
    if (key.module)
        image_secure_functions(key.module->image);
    if (key.jit)
        jit_note_address(key.jit, mapping, address);
    HASH_ADD(hh, stacks->nodes, key, sizeof key, node);
    return node;
}

struct stack_node *stacks_intern(struct stacks *stacks, const struct thread *thread,
                                 unwind_frames *frames)
{
    recursion_fold(frames);
    struct stack_node *node = NULL;
    for (size_t i = frames->count; i--;)
        node = child_of(stacks, thread, node, unwind_frame_address(&frames->items[i]));
    return node;
}

void stacks_charge(struct stacks *stacks, const struct place *place, uint64_t count, uint64_t ns)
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

static void write_node(struct stacks *stacks, struct stack_node *node)
{
    struct modules *modules = stacks->modules;
    struct module *module = node->key.module;
    struct frame_record frame = {
        .parent = node->key.parent ? node->key.parent->record : NO_INDEX,
        .module = NO_INDEX,
        .function = NO_INDEX,
        .address = node->key.address,
    };
    if (node->key.jit)
        jit_name_frame(node->key.jit, modules->writer, &frame);
    if (module) {
        image_fetch_debug_file(module->image);
        frame.module = module_record(modules, module);
        uint32_t function = function_running_at(module->image, frame.address);
        if (function != NO_INDEX)
            frame.function = module_function_record(modules, module, function);
        source_lines_want(stacks->lines, module, frame.address);
    }
    node->record = recording_add_frame(modules->writer, &frame);
}

static uint32_t record_of(struct stacks *stacks, struct stack_node *leaf)
{
    for (struct stack_node *node = leaf; node && node->record == NO_INDEX; node = node->key.parent)
        array_push(&stacks->unwritten, node);
    while (stacks->unwritten.count)
        write_node(stacks, stacks->unwritten.items[--stacks->unwritten.count]);
    return leaf ? leaf->record : NO_INDEX;
}

static void write_sums(struct stacks *stacks, bool all)
{
    struct sum *sum, *next;
    HASH_ITER(hh, stacks->sums, sum, next) {
        const struct place *place = &sum->place;
        if (!all && place->node && place->node->waiting)
            continue;
        recording_add_sample(stacks->modules->writer, &(struct sample_record){
                                                          .thread = place->thread,
                                                          .frame = record_of(stacks, place->node),
                                                          .count = sum->count,
                                                          .ns = sum->ns,
                                                          .truncated = place->truncated,
                                                          .waits_in = place->waits_in,
                                                      });
        HASH_DEL(stacks->sums, sum); // NOLINT(clang-analyzer-unix.Malloc): HASH_ITER allows this.
        free(sum);
    }
}

static void write_and_empty(struct stacks *stacks)
{
    write_sums(stacks, true);
    HASH_RELEASE(stacks->nodes, free);
}

bool stacks_checkpoint(struct stacks *stacks)
{
    write_sums(stacks, false);
    if (HASH_COUNT(stacks->nodes) < (stacks->sums ? MAX_NODES_WHILE_WAITING : MAX_NODES))
        return false;
    write_and_empty(stacks);
    return true;
}

static void free_jit(struct process_jit *entry)
{
    jit_free(entry->jit);
    free(entry);
}

void stacks_finish(struct stacks *stacks)
{
    write_and_empty(stacks);
    HASH_RELEASE(stacks->jits, free_jit);
    array_free(&stacks->unwritten);
    free(stacks);
}
