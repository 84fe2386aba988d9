/* Follows threads from stack to stack. All addresses here are as event_stack_for gives them. */
#include "launcher/replay/fibers.h"

#include <libiberty/splay-tree.h>
#include <sys/param.h>

#include "launcher/replay/shadow_stack_private.h"

/* A new fiber starts within this many bytes of where its first frame will be. */
#define FIBER_HEADROOM 256

/* swapcontext resumes with its return address already popped. */
#define POPPED_RETURN 8

struct fiber {
    target_addr lowest; /* Its stack pointer when it was left, as far as is known. */
    size_t count;
    struct frame frames[]; /* Outermost first. */
};

struct fibers {
    splay_tree by_lowest;
};

static void free_value(splay_tree_value value)
{
    free((struct fiber *)value); // NOLINT(performance-no-int-to-ptr)
}

static struct fiber *fiber_in(splay_tree_node node)
{
    return node ? (struct fiber *)node->value : NULL; // NOLINT(performance-no-int-to-ptr)
}

static struct fiber *add_fiber(struct fibers *fibers, target_addr lowest, size_t count)
{
    struct fiber *fiber = memory_alloc(1, sizeof *fiber + count * sizeof *fiber->frames);
    fiber->lowest = lowest;
    fiber->count = count;
    splay_tree_insert(fibers->by_lowest, lowest, (splay_tree_value)fiber);
    return fiber;
}

struct fibers *fibers_create(void)
{
    struct fibers *fibers = NEW(struct fibers);
    fibers->by_lowest = splay_tree_new(splay_tree_compare_pointers, NULL, free_value);
    return fibers;
}

static int copy_fiber(splay_tree_node node, void *fibers)
{
    const struct fiber *fiber = fiber_in(node);
    struct fiber *copy = add_fiber(fibers, fiber->lowest, fiber->count);
    for (size_t i = 0; i < fiber->count; i++) {
        copy->frames[i] = fiber->frames[i];
        copy->frames[i].extent = CALL_PARTIAL; /* It began in the parent. */
    }
    return 0;
}

struct fibers *fibers_copy(const struct fibers *parent)
{
    struct fibers *fibers = fibers_create();
    splay_tree_foreach(parent->by_lowest, copy_fiber, fibers);
    return fibers;
}

void fibers_free(struct fibers *fibers)
{
    splay_tree_delete(fibers->by_lowest);
    free(fibers);
}

static target_addr address_of(const struct frame *frame, target_addr nearby)
{
    return nearby + (target_addr)(int64_t)stack_distance(frame->stack, (uint32_t)nearby);
}

/* The fiber that was left nearest below `stack`, or at it. */
static struct fiber *fiber_below(const struct shadow_stack *shadow, target_addr stack)
{
    return fiber_in(splay_tree_predecessor(shadow->space->fibers->by_lowest, stack + 1));
}

static void drop_fiber(struct shadow_stack *shadow, const struct fiber *fiber)
{
    splay_tree_remove(shadow->space->fibers->by_lowest, fiber->lowest);
}

void shadow_on_switch_out(struct shadow_stack *shadow, target_addr stack)
{
    size_t count = (size_t)(shadow->at.top - shadow->frames.items);
    if (!count)
        return;
    struct fiber *fiber = add_fiber(shadow->space->fibers, stack, count);
    while (count--)
        fiber->frames[count] = shadow_suspend(shadow);
}

static void move_to(struct shadow_stack *shadow, target_addr stack, struct fiber *fiber)
{
    shadow->on_stack = stack;
    shadow->last_landed = 0;
    if (!fiber)
        return;
    for (size_t i = 0; i < fiber->count; i++)
        shadow_resume(shadow, fiber->frames[i]);
    drop_fiber(shadow, fiber);
}

/* A fiber that has ended leaves its last frames behind, and the next on the same memory starts
 * close to them. So only an exact match resumes a fiber that is shallow. */
void shadow_on_switch_in(struct shadow_stack *shadow, uint32_t id, target_addr stack)
{
    struct fiber *fiber = fiber_below(shadow, stack);
    if (fiber && fiber->lowest != stack) {
        target_addr outermost = address_of(&fiber->frames[0], fiber->lowest);
        bool at_start = stack + FIBER_HEADROOM - outermost <= 2 * (uint64_t)FIBER_HEADROOM;
        bool is_new = at_start && (stack >= outermost || id != SWITCH_POPS_RETURN);
        if (is_new || fiber->lowest + POPPED_RETURN != stack) {
            if (is_new)
                drop_fiber(shadow, fiber);
            fiber = NULL;
        }
    }
    move_to(shadow, stack, fiber);
}

/* How far above `stack` the nearest of these frames is. `nearby` is any address on their stack. */
static uint64_t room_below(const struct frame *frames, size_t count, target_addr nearby,
                           target_addr stack)
{
    while (count--)
        if (address_of(&frames[count], nearby) > stack)
            return address_of(&frames[count], nearby) - stack;
    return UINT64_MAX;
}

/* Handlers on an alternate stack cannot be told from the order of addresses. */
static void leave_alternate_stacks(struct shadow_stack *shadow, target_addr stack)
{
    if (!shadow->alternate_stacks)
        return;
    shadow->alternate_stacks = false;
    for (const struct frame *frame = shadow->at.top; frame > shadow->frames.items; frame--) {
        if (frame_is_function(frame) || !frame->alternate_stack)
            continue;
        if (stack >= frame->alternate_stack && stack <= frame->signal_frame) {
            shadow->alternate_stacks = true;
            return;
        }
        while (shadow->at.top >= frame)
            shadow_pop(shadow);
    }
}

/* A longjmp may also go to another fiber: the one with a frame closest above the landing. */
void shadow_on_land(struct shadow_stack *shadow, target_addr stack)
{
    leave_alternate_stacks(shadow, stack);
    struct fiber *fiber = fiber_below(shadow, stack);
    size_t depth = (size_t)(shadow->at.top - shadow->frames.items);
    if (fiber && room_below(fiber->frames, fiber->count, fiber->lowest, stack) <
                     room_below(shadow->frames.items + 1, depth, shadow->on_stack, stack)) {
        shadow_pop_inferred(shadow);
        target_addr lowest = address_of(shadow->at.top, shadow->on_stack);
        if (shadow->last_landed)
            lowest = MIN(lowest, shadow->last_landed);
        if (lowest != fiber->lowest)
            shadow_on_switch_out(shadow, lowest);
        move_to(shadow, stack, fiber);
    }
    shadow->last_landed = stack;
    shadow_pop_through(shadow, (uint32_t)stack - 1);
}
