/* The calls and jumps that the replay loop hands on: those that it has not seen before, and those
 * that come after frames ended without an event.
 *
 * A frame is unsure if its function may have returned unseen: it has an exit with no probe, or it
 * has jumped into the PLT. Such a frame stays until a later event shows whether it is still there.
 *
 * An inferred frame has no exit event either, but the next event always shows that: see
 * arch/planner/calls.h. */
#include "arch/untabled.h"
#include "launcher/replay/hooks.h"
#include "symbols/cfi.h"

/* A barrier that only gives a signal handler's call its lack of a caller, and is then removed. No
 * arc has this key, so the replay loop hands that call on. */
#define BRIEF_BARRIER (FRAME_BARRIER | FRAME_UNSURE)

/* The frame with this tag among those that tail calls have stacked at the top, or NULL. */
static const struct frame *find_in_tail_calls(const struct shadow_stack *shadow, uint32_t tag)
{
    for (const struct frame *frame = shadow->at.top; frame->stack == shadow->at.top->stack; frame--)
        if (frame_plain_tag(frame) == tag)
            return frame;
    return NULL;
}

/* A call site's id does not say which copy ran, if its module is mapped twice, as by dlmopen. */
static bool is_same_site(const struct shadow_stack *shadow, target_addr first, target_addr second)
{
    if (first == second)
        return true;
    const struct mapping *one = code_map_find(shadow->space->code, first - 1);
    const struct mapping *other = code_map_find(shadow->space->code, second - 1);
    return one && other && one->module && one->module == other->module &&
           first - one->bias == second - other->bias;
}

/* A program's PLT leads only to libraries. One that is left through it unbound, as by an
 * initializer that ends in a jump to atexit, may next be called from the same place again. */
static bool are_both_in_program(const struct shadow_stack *shadow, uint32_t tag, uint32_t other_tag)
{
    uint32_t function;
    const struct modules *modules = shadow->replay->modules;
    const struct module *module = modules_find_id(modules, event_id_of(tag), &function);
    return module == shadow->space->code->executable &&
           module == modules_find_id(modules, event_id_of(other_tag), &function);
}

/* Whether an entry at the top frame's stack pointer is a tail call from that frame. Otherwise the
 * frame has returned unseen, and its caller has made another call. */
static bool is_tail_call(const struct shadow_stack *shadow, uint32_t tag, uint32_t stack,
                         target_addr site)
{
    const struct frame *top = shadow->at.top;
    if (top->stack != stack || !is_same_site(shadow, top->site, site))
        return false;
    if (frame_is_binding(top))
        return !find_in_tail_calls(shadow, tag) && !are_both_in_program(shadow, top->tag, tag);
    return top->tag == frame_plain_tag(top);
}

/* The id of the function that holds `address`, if its returns are inferred. Otherwise NO_INDEX. */
static uint32_t inferred_id_at(const struct shadow_stack *shadow, target_addr address)
{
    uint32_t id;
    const struct function_verdict *verdict = shadow_verdict_at(shadow, address, &id);
    return verdict && verdict->infers_returns ? id : NO_INDEX;
}

/* An inferred frame on top has returned, unless it is that of the `running` function. */
static void pop_inferred_above(struct shadow_stack *shadow, uint32_t running, uint32_t stack)
{
    for (const struct frame *top; frame_is_inferred(top = shadow->at.top); shadow_pop(shadow))
        if (event_id_of(top->tag) == running && stack_distance(top->stack, stack) >= 0)
            break;
}

void shadow_pop_inferred(struct shadow_stack *shadow)
{
    pop_inferred_above(shadow, NO_INDEX, 0);
}

/* The table is not enough, since clang's may say nothing of an epilogue. */
static bool has_frame_at(struct image *image, link_addr address)
{
    const struct fde *fde = eh_frame_fde_at(image, address);
    size_t size;
    const uint8_t *code = fde ? image_bytes_at(image, fde->start, &size) : NULL;
    return code && size >= fde->size && cfi_frame_at(image, fde, address) == CFI_FRAME_MADE &&
           untabled_shows_frame((struct code_position){code, fde->size, address - fde->start});
}

/* Where a call pushes nothing, a function that has no frame has the stack pointer of its caller. If
 * that is the same function, only the frame tells which of the two is running. */
target_addr shadow_running_sp(const struct shadow_stack *shadow, target_addr pc, target_addr sp)
{
    const size_t unpushed = RETURN_SLOT_BYTES - CALL_STACK_BYTES;
    const struct mapping *mapping = unpushed ? code_map_find(shadow->space->code, pc) : NULL;
    return mapping && mapping->module && has_frame_at(mapping->module->image, pc - mapping->bias)
               ? sp
               : sp - unpushed;
}

void shadow_infer_returns(struct shadow_stack *shadow, target_addr pc, target_addr sp)
{
    pop_inferred_above(shadow, inferred_id_at(shadow, pc), (uint32_t)event_stack_for(sp) & ~1U);
}

void shadow_keep_top(struct shadow_stack *shadow)
{
    if (frame_is_inferred(shadow->at.top))
        shadow->at.top->tag = frame_plain_tag(shadow->at.top);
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
    if (frame_is_binding(shadow->at.top) && !is_in_loader(shadow, site - 1))
        shadow_pop_through(shadow, shadow->at.top->stack);
    if (!(shadow->at.top->tag & FRAME_UNSURE) || !frame_is_function(shadow->at.top))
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
                         target_addr site, uint32_t inferred_caller)
{
    shadow_pop_through(shadow, stack - 1);
    if (shadow->at.top->stack == stack) {
        if (is_tail_call(shadow, tag, stack, site))
            return;
        shadow_pop_through(shadow, stack);
    }
    pop_inferred_above(shadow, inferred_caller, stack);
    shadow_pop_unsure(shadow, site);
}

/* The replay loop looks up a call by the top frame's tag with all its flags. So an unsure caller's
 * flag goes into the key only if the call comes from its own code, which proves that it is still
 * there. Any other call from an unsure frame then misses in the loop, and comes here each time.
 * An inferred frame that is still on top has passed the same test. */
uint32_t shadow_caller_tag(const struct shadow_stack *shadow, uint32_t stack, target_addr site)
{
    const struct frame *top = shadow->at.top;
    bool trusted = top->tag & FRAME_UNSURE && top->stack != stack &&
                   shadow_probed_id_at(shadow, site - 1) == event_id_of(top->tag);
    return trusted || frame_is_inferred(top) ? top->tag : frame_plain_tag(top);
}

/* The tag of an entry, with the flags that say how the function's return will show. */
static uint32_t frame_tag_for(const struct shadow_stack *shadow, uint32_t tag)
{
    uint32_t function;
    const struct module *module =
        modules_find_id(shadow->replay->modules, event_id_of(tag), &function);
    if (!module || module_coverage(module, function) == COVERAGE_ENTRY_ONLY)
        return tag | FRAME_UNSURE;
    bool is_inferred = module->plan.verdicts && module->plan.verdicts[function].infers_returns;
    return tag | (is_inferred ? FRAME_INFERRED : 0);
}

bool shadow_on_enter(struct shadow_stack *shadow, uint32_t tag, uint32_t stack, target_addr site)
{
    uint32_t inferred_caller = inferred_id_at(shadow, site - 1);
    pop_returned(shadow, tag, stack, site, inferred_caller);
    if (shadow_is_empty(shadow))
        shadow->at.top->stack = stack + BOTTOM_DISTANCE;

    /* The loop passes over inferred frames in search of a known arc. So it must not find the arc of
     * a call whose inferred caller had no frame, as after an attach that could not unwind. */
    struct frame *top = shadow->at.top;
    bool lacks_caller = inferred_caller != NO_INDEX && top->stack != stack &&
                        event_id_of(top->tag) != inferred_caller;
    struct slot *slot =
        shadow_arc_at(shadow, key_of(shadow_caller_tag(shadow, stack, site), tag),
                      lacks_caller ? ~site : site, frame_tag_for(shadow, tag), site);
    if (!slot)
        return false;

    /* Tail calls that go round in a cycle would grow the stack for ever, so each round ends the
     * last. */
    if (top->stack == stack) {
        frame_hand_over(top, shadow->timed);
        const struct frame *again = find_in_tail_calls(shadow, tag);
        while (again && shadow->at.top >= again)
            shadow_pop(shadow);
    }
    if (shadow->at.top->tag == BRIEF_BARRIER)
        shadow_pop(shadow);
    shadow_push(shadow, slot, stack, site);
    return true;
}

/* The handler's frame will lie right on the interrupted one. So that must not be one which a later
 * signal could take for ended, and no listener must look for callers beyond the handler. */
bool shadow_enter_handler_unaided(struct shadow_stack *shadow, target_addr frame, target_addr pc)
{
    uint32_t id;
    const struct function_verdict *verdict = shadow_verdict_at(shadow, pc, &id);
    if (!verdict || !verdict->ends_in_sight || shadow->listeners ||
        shadow->at.top->tag != frame_plain_tag(shadow->at.top))
        return false;
    shadow_enter_handler(shadow, frame, 0);
    shadow->at.top->tag = BRIEF_BARRIER;
    return true;
}

void shadow_adopt_call(struct shadow_stack *shadow, uint32_t id, target_addr stack,
                       target_addr site)
{
    if (shadow_adopt_hooked(shadow, id, stack, site))
        return;
    uint32_t tag = frame_tag_for(shadow, event_tag(EVENT_ENTER, id));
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
        top->tag = frame_plain_tag(top) | (verdict == JUMP_BINDS ? FRAME_BINDING : 0);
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
