/* Follows threads from stack to stack. All addresses here are less EVENT_STACK_BIAS. */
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
    /* With timestamps: the time that its calls have had so far. A call adds its time to the sums
     * when it ends, so this is written only if the fiber is never resumed. */
    ARRAY(struct tally_record) unwritten;
    struct recording_writer *writer;
    size_t count;
    struct suspended_frame frames[]; /* Outermost first. */
};

struct fibers {
    splay_tree by_lowest;
};

static void free_value(splay_tree_value value)
{
    struct fiber *fiber = (struct fiber *)value; // NOLINT(performance-no-int-to-ptr)
    array_each(tally, &fiber->unwritten)
        recording_add_tally(fiber->writer, tally);
    array_free(&fiber->unwritten);
    free(fiber);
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
    memcpy(add_fiber(fibers, fiber->lowest, fiber->count)->frames, fiber->frames,
           fiber->count * sizeof *fiber->frames);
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
    fiber->writer = shadow->replay->writer;
    uint64_t in_open_callee = 0;
    while (count--) {
        fiber->frames[count] = shadow_suspend(shadow);
        struct frame frame = fiber->frames[count].frame;
        uint64_t elapsed = fiber->frames[count].elapsed;
        if (!shadow->timed)
            continue;
        if (!frame_is_function(&frame)) {
            in_open_callee += frame.in_callees;
            continue;
        }
        bool is_outermost = !shadow->depths.items[shadow->timings.items[frame.timing].depth];
        array_push(&fiber->unwritten,
                   (struct tally_record){.thread = shadow->thread,
                                         .arc = arc_of_token(frame.token),
                                         .self_ticks = elapsed - frame.in_callees - in_open_callee,
                                         .total_ticks = is_outermost ? elapsed : 0,
                                         .min_ticks = UINT64_MAX});
        in_open_callee = elapsed;
    }
}

static void move_to(struct shadow_stack *shadow, target_addr stack, struct fiber *fiber)
{
    shadow->on_stack = stack;
    shadow->last_landed = 0;
    if (!fiber)
        return;
    for (size_t i = 0; i < fiber->count; i++)
        shadow_resume(shadow, fiber->frames[i].frame, fiber->frames[i].elapsed);
    fiber->unwritten.count = 0;
    drop_fiber(shadow, fiber);
}

/* A fiber that has ended leaves its last frames behind, and the next on the same memory starts
 * close to them. So only an exact match resumes a fiber that is shallow. */
void shadow_on_switch_in(struct shadow_stack *shadow, uint32_t id, target_addr stack)
{
    struct fiber *fiber = fiber_below(shadow, stack);
    if (fiber && fiber->lowest != stack) {
        target_addr outermost = address_of(&fiber->frames[0].frame, fiber->lowest);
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

/* How far above `stack` the fiber's nearest frame is. */
static uint64_t room_in_fiber(const struct fiber *fiber, target_addr stack)
{
    for (size_t i = fiber->count; i--;)
        if (address_of(&fiber->frames[i].frame, fiber->lowest) > stack)
            return address_of(&fiber->frames[i].frame, fiber->lowest) - stack;
    return UINT64_MAX;
}

/* The same for the frames of the stack that the thread was on. */
static uint64_t room_in_shadow(const struct shadow_stack *shadow, target_addr stack)
{
    for (const struct frame *frame = shadow->at.top; frame > shadow->frames.items; frame--)
        if (address_of(frame, shadow->on_stack) > stack)
            return address_of(frame, shadow->on_stack) - stack;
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
    if (fiber && room_in_fiber(fiber, stack) < room_in_shadow(shadow, stack)) {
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
