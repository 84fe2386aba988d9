/* The calls and jumps that the replay loop hands on: those that it has not seen before, and those
 * that come after frames ended without an event.
 *
 * A frame is unsure if its function may have returned unseen: it has an exit with no probe, or it
 * has jumped into the PLT. Such a frame stays until a later event shows whether it is still there.
 */
#include "launcher/replay/hooks.h"

/* The frame with this tag among those that tail calls have stacked at the top, or NULL. */
static const struct frame *find_in_tail_calls(const struct shadow_stack *shadow, uint32_t tag)
{
    for (const struct frame *frame = shadow->at.top; frame->stack == shadow->at.top->stack; frame--)
        if (frame_plain_tag(frame) == tag)
            return frame;
    return NULL;
}

/* Whether an entry at the top frame's stack pointer is a tail call from that frame. Otherwise the
 * frame has returned unseen, and its caller has made another call. */
static bool is_tail_call(const struct shadow_stack *shadow, uint32_t tag, uint32_t stack,
                         target_addr site)
{
    const struct frame *top = shadow->at.top;
    if (!event_is_tail_call(top->stack, top->site, stack, site))
        return false;
    if (top->tag & FRAME_BINDING)
        return !find_in_tail_calls(shadow, tag);
    return !(top->tag & FRAME_UNSURE);
}

static bool is_in_loader(const struct shadow_stack *shadow, target_addr address)
{
    const struct mapping *mapping = code_map_find(shadow->space->code, address);
    return mapping && mapping->module && mapping->module->is_loader;
}

/* If `site` is in a probed function, that function is running, so the frames above it have ended.
 */
void shadow_pop_unsure(struct shadow_stack *shadow, target_addr site)
{
    /* Only the loader makes calls before a PLT entry is bound. Any other comes from its target. */
    if (shadow->at.top->tag & FRAME_BINDING && !is_in_loader(shadow, site - 1))
        shadow_pop_through(shadow, shadow->at.top->stack);
    if (!(shadow->at.top->tag & FRAME_UNSURE))
        return;
    uint32_t calling = shadow_probed_id_at(shadow, site - 1);
    while (calling != NO_INDEX && shadow->at.top->tag & FRAME_UNSURE &&
           event_id_of(shadow->at.top->tag) != calling)
        shadow_pop_through(shadow, shadow->at.top->stack);
}

void shadow_catch_up(struct shadow_stack *shadow, target_addr pc, target_addr sp)
{
    shadow_reserve(shadow, 0);
    /* A hooked frame has the stack pointer of its hook's call, which is below its own. */
    uint32_t stack = (uint32_t)event_stack_for(sp) & ~1U;
    while (!shadow_is_empty(shadow) && !(shadow->at.top->tag & FRAME_HOOKED) &&
           stack_distance(shadow->at.top->stack, stack) < 0)
        shadow_pop(shadow);
    shadow_pop_unsure(shadow, pc + 1);
}

static void pop_returned(struct shadow_stack *shadow, uint32_t tag, uint32_t stack,
                         target_addr site)
{
    shadow_pop_through(shadow, stack - 1);
    if (shadow->at.top->stack == stack) {
        if (is_tail_call(shadow, tag, stack, site))
            return;
        shadow_pop_through(shadow, stack);
    }
    shadow_pop_unsure(shadow, site);
}

/* The replay loop looks up a call by the top frame's tag with all its flags. So an unsure caller's
 * flag goes into the key only if the call comes from its own code, which proves that it is still
 * there. Any other call from an unsure frame then misses in the loop, and comes here each time. */
uint32_t shadow_caller_tag(const struct shadow_stack *shadow, uint32_t stack, target_addr site)
{
    const struct frame *top = shadow->at.top;
    bool trusted = top->tag & FRAME_UNSURE && top->stack != stack &&
                   shadow_probed_id_at(shadow, site - 1) == event_id_of(top->tag);
    return trusted ? top->tag : frame_plain_tag(top);
}

static bool has_all_exits(const struct shadow_stack *shadow, uint32_t tag)
{
    uint32_t function;
    const struct module *module =
        modules_find_id(shadow->replay->modules, event_id_of(tag), &function);
    return module && module_coverage(module, function) != COVERAGE_ENTRY_ONLY;
}

void shadow_on_enter(struct shadow_stack *shadow, uint64_t head, target_addr site)
{
    uint32_t tag = (uint32_t)head, stack = stack_of_event(head);
    pop_returned(shadow, tag, stack, site);
    if (shadow_is_empty(shadow))
        shadow->at.top->stack = stack + BOTTOM_DISTANCE;

    struct frame *top = shadow->at.top;
    uint32_t caller = shadow_caller_tag(shadow, stack, site);
    uint32_t callee = has_all_exits(shadow, tag) ? tag : tag | FRAME_UNSURE;
    struct slot *slot = shadow_arc(shadow, caller, callee, site);
    if (!slot)
        return;

    /* Tail calls that go round in a cycle would grow the stack for ever, so each round ends the
     * last. */
    if (top->stack == stack) {
        top->tag = frame_plain_tag(top);
        const struct frame *again = find_in_tail_calls(shadow, tag);
        while (again && shadow->at.top >= again)
            shadow_pop(shadow);
    }
    shadow_push(shadow, slot, stack, site);
}

void shadow_adopt_call(struct shadow_stack *shadow, uint32_t id, target_addr stack,
                       target_addr site)
{
    if (shadow_adopt_hooked(shadow, id, stack, site))
        return;
    uint32_t tag = event_tag(EVENT_ENTER, id);
    tag |= has_all_exits(shadow, tag) ? 0 : FRAME_UNSURE;
    const struct slot *slot = shadow_arc(shadow, frame_plain_tag(shadow->at.top), tag, site);
    if (slot)
        shadow_resume(shadow, (struct frame){.tag = tag,
                                             .stack = (uint32_t)event_stack_for(stack) & ~1U,
                                             .token = slot->value,
                                             .site = site,
                                             .extent = CALL_PARTIAL});
}

void shadow_on_tail(struct shadow_stack *shadow, uint64_t head, target_addr target)
{
    uint32_t stack = stack_of_event(head);
    enum jump_verdict verdict = shadow_judge_jump(shadow, (uint32_t)head, target);
    if (verdict == JUMP_STAYS)
        return;
    shadow_pop_through(shadow, verdict == JUMP_LEAVES ? stack : stack - 1);
    struct frame *top = shadow->at.top;
    if (top->stack == stack)
        top->tag =
            frame_plain_tag(top) | (verdict == JUMP_BINDS ? FRAME_UNSURE | FRAME_BINDING : 0);
}

/* Uses up a discount for this id, if there is one. */
static bool take_discount(struct replay_space *space, uint32_t id)
{
    array_each(discount, &space->discounts)
        if (*discount == id) {
            *discount = space->discounts.items[--space->discounts.count];
            return true;
        }
    return false;
}

void shadow_on_count(struct shadow_stack *shadow, uint64_t head)
{
    if (take_discount(shadow->space, event_id_of(head)))
        return;
    uint32_t tag = event_tag(EVENT_ENTER, event_id_of(head));
    struct slot *slot = shadow_arc(shadow, KEY_COUNT, tag, 0);
    if (!slot)
        return;
    shadow_push(shadow, slot, 0, 0);
    shadow_pop(shadow);
}

void shadow_discount(struct shadow_stack *shadow, uint32_t id)
{
    array_push(&shadow->space->discounts, id);
}
