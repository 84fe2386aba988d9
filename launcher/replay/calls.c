/* Calls and jumps that are new, or that come after frames ended without an event. */
#include "launcher/modules/code_map.h"
#include "launcher/replay/fibers.h"
#include "launcher/replay/hooks.h"

/* The frame with this tag among those that tail calls have stacked at the top, or NULL. */
static const struct frame *find_in_tail_calls(const struct track *track, uint32_t tag)
{
    for (const struct frame *frame = track->at.top; frame->stack == track->at.top->stack; frame--)
        if (frame_plain_tag(frame) == tag)
            return frame;
    return NULL;
}

/* For an entry at the top frame's stack pointer. The other reading is that the frame has returned,
 * and its caller calls again. */
static bool is_tail_call(const struct track *track, uint32_t tag, target_addr site)
{
    const struct frame *top = track->at.top;
    if (top->site != site)
        return false;
    if (top->tag & FRAME_BINDING)
        return !find_in_tail_calls(track, tag);
    return !(top->tag & FRAME_UNSURE);
}

static bool is_in_loader(const struct track *track, target_addr address)
{
    const struct mapping *mapping = code_map_find(track->space->code, address);
    return mapping && mapping->module && mapping->module->is_loader;
}

/* A call from one probed function shows that no other is above it. */
void track_pop_unsure(struct track *track, target_addr site)
{
    /* Only the loader makes calls before a PLT entry is bound. Any other comes from its target. */
    if (track->at.top->tag & FRAME_BINDING && !is_in_loader(track, site - 1))
        track_pop_through(track, track->at.top->stack);
    if (!(track->at.top->tag & FRAME_UNSURE))
        return;
    uint32_t calling = track_probed_id_at(track, site - 1);
    while (calling != NO_INDEX && track->at.top->tag & FRAME_UNSURE &&
           event_id_of(track->at.top->tag) != calling)
        track_pop_through(track, track->at.top->stack);
}

static void pop_returned(struct track *track, uint32_t tag, uint32_t stack, target_addr site)
{
    track_pop_through(track, stack - 1);
    if (track->at.top->stack == stack) {
        if (is_tail_call(track, tag, site))
            return;
        track_pop_through(track, stack);
    }
    track_pop_unsure(track, site);
}

/* The replay loop finds only slots whose key has no flags that it does not expect: it must never
 * push an unsure frame, and trusts an unsure caller only for calls from its own code. */
uint32_t track_caller_tag(const struct track *track, uint32_t stack, target_addr site)
{
    const struct frame *top = track->at.top;
    bool trusted = top->tag & FRAME_UNSURE && top->stack != stack &&
                   track_probed_id_at(track, site - 1) == event_id_of(top->tag);
    return trusted ? top->tag : frame_plain_tag(top);
}

static bool has_all_exits(const struct track *track, uint32_t tag)
{
    uint32_t function;
    const struct module *module =
        modules_find_id(track->replay->modules, event_id_of(tag), &function);
    return module && module_coverage(module, function) != COVERAGE_ENTRY_ONLY;
}

void track_on_enter(struct track *track, uint64_t head, target_addr site)
{
    uint32_t tag = (uint32_t)head, stack = stack_of_event(head);
    pop_returned(track, tag, stack, site);
    if (track_is_empty(track))
        track->at.top->stack = stack + BOTTOM_DISTANCE;

    struct frame *top = track->at.top;
    uint32_t caller = track_caller_tag(track, stack, site);
    uint32_t callee = has_all_exits(track, tag) ? tag : tag | FRAME_UNSURE;
    struct slot *slot = track_arc(track, caller, callee, site);
    if (!slot)
        return;

    if (top->stack == stack) {
        top->tag = frame_plain_tag(top);
        const struct frame *again = find_in_tail_calls(track, tag);
        while (again && track->at.top >= again)
            track_pop(track);
    }
    track_settle_returns(track);
    position_call(&track->at, track, slot, callee, stack, site, track->timed);
}

void track_adopt_call(struct track *track, uint32_t id, target_addr stack, target_addr site)
{
    if (track_adopt_hooked(track, id, stack, site))
        return;
    uint32_t tag = event_tag(EVENT_ENTER, id);
    tag |= has_all_exits(track, tag) ? 0 : FRAME_UNSURE;
    const struct slot *slot = track_arc(track, frame_plain_tag(track->at.top), tag, site);
    if (slot)
        track_resume(track, (struct frame){.tag = tag,
                                           .stack = (uint32_t)(stack - EVENT_STACK_BIAS) & ~1U,
                                           .token = slot->value,
                                           .site = site,
                                           .partial = true});
}

void track_on_tail(struct track *track, uint64_t head, target_addr target)
{
    uint32_t stack = stack_of_event(head);
    enum jump_verdict verdict = track_judge_jump(track, (uint32_t)head, target);
    if (verdict == JUMP_STAYS)
        return;
    track_pop_through(track, verdict == JUMP_LEAVES ? stack : stack - 1);
    struct frame *top = track->at.top;
    if (top->stack == stack)
        top->tag =
            frame_plain_tag(top) | (verdict == JUMP_BINDS ? FRAME_UNSURE | FRAME_BINDING : 0);
}

void track_on_count(struct track *track, uint64_t head)
{
    if (fibers_take_discount(track->space->fibers, event_id_of(head)))
        return;
    uint32_t tag = event_tag(EVENT_ENTER, event_id_of(head));
    struct slot *slot = track_arc(track, KEY_COUNT, tag, 0);
    if (!slot)
        return;
    track_settle_returns(track);
    position_call(&track->at, track, slot, tag, 0, 0, track->timed);
    position_return(&track->at, track, track->timed);
}

void track_discount(struct track *track, uint32_t id)
{
    fibers_add_discount(track->space->fibers, id);
}
