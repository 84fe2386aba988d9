#include "launcher/features/sampling/stacks.h"

#include "launcher/stacks/named_stacks.h"

/* A larger tree is emptied at a checkpoint. That forces all names to be looked up, so the limit is
 * higher while some are still to come from a JIT or a debuginfod server. */
#define MAX_NODES 100000
#define MAX_NODES_WHILE_WAITING 1000000

struct sum {
    struct sample_place place;
    uint64_t count, ns;
    UT_hash_handle hh;
};

struct stacks {
    struct named_stacks named;
    struct sum *sums;
};

struct stack_node *stacks_intern(struct stacks *stacks, const struct probed_thread *thread,
                                 unwind_frames *frames)
{
    return named_stacks_intern(&stacks->named, thread->target, thread->space->code, frames);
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

struct stacks *stacks_create(struct frame_writer out)
{
    struct stacks *stacks = NEW(struct stacks);
    stacks->named = named_stacks_create(out);
    return stacks;
}

static void write_sums(struct stacks *stacks, bool all)
{
    struct sum *sum, *next;
    HASH_ITER(hh, stacks->sums, sum, next) {
        const struct sample_place *place = &sum->place;
        if (!all && place->node && place->node->is_name_pending)
            continue;
        recording_add_sample(stacks->named.tree.out.writer,
                             &(struct sample_record){
                                 .thread = place->thread,
                                 .frame = stack_tree_record(&stacks->named.tree, place->node),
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
    return stack_tree_record(&stacks->named.tree, node);
}

void stacks_empty(struct stacks *stacks)
{
    write_sums(stacks, true);
    stack_tree_clear(&stacks->named.tree);
}

bool stacks_checkpoint(struct stacks *stacks)
{
    write_sums(stacks, false);
    return stacks->named.tree.nodes.count >= (stacks->sums ? MAX_NODES_WHILE_WAITING : MAX_NODES);
}

void stacks_finish(struct stacks *stacks)
{
    stacks_empty(stacks);
    named_stacks_free(&stacks->named);
    free(stacks);
}
