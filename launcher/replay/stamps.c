#include "launcher/replay/shadow_stack_private.h"

#include <sys/param.h>

/* A frame whose function has jumped out of sight is moved up the stack by this much. It then
 * outlasts whatever runs in its place, and ends with the stamp at its return address. */
#define RAISED 2

#define MAX_STALL_BITS 48

static size_t depth_of(const struct shadow_stack *shadow)
{
    return (size_t)(shadow->at.top - shadow->frames.items);
}

void stamps_drop_ended(struct shadow_stack *shadow)
{
    struct stamps *stamps = &shadow->stamps;
    for (; stamps->open.count; stamps->open.count--) {
        const struct stamped_call *call = array_last(&stamps->open);
        if (call->depth <= depth_of(shadow) &&
            (shadow->frames.items[call->depth].token & ~TOKEN_HAS_PATH) == call->token)
            return;
        stamps->untimed_calls++;
        if (call->is_half_written)
            kept_order_keep(shadow, call);
    }
}

void stamps_note_stall(struct shadow_stack *shadow, uint64_t ticks)
{
    /* Two cores' counters may differ by a little, and the program can write over its ring. */
    if (ticks > UINT64_C(1) << MAX_STALL_BITS)
        return;
    array_each(call, &shadow->stamps.open)
        call->stalled_ns += (uint64_t)((double)ticks * shadow->batch.run_clock.ns_per_tick);
}

void stamps_note_end(struct shadow_stack *shadow, uint64_t tick)
{
    if (shadow->stamps.open.count)
        shadow->stamps.now_ns = run_clock_ns(&shadow->batch.run_clock, shadow->replay, tick);
}

uint64_t stamps_elapsed_ns(const struct shadow_stack *shadow, const struct stamped_call *call)
{
    uint64_t ns = shadow->batch.marked_ns - call->start_ns;
    return ns - MIN(call->stalled_ns, ns);
}

static uint64_t threshold_of(struct shadow_stack *shadow, uint32_t tag, uint32_t token)
{
    struct stamps *stamps = &shadow->stamps;
    uint32_t timing = shadow_timing(shadow, token), function;
    while (stamps->thresholds.count <= timing)
        array_push(&stamps->thresholds, 0);
    uint64_t *threshold = &stamps->thresholds.items[timing];
    if (*threshold)
        return *threshold;
    struct modules *modules = shadow->replay->modules;
    const struct module *module =
        tag & FRAME_HOOKED ? NULL : modules_find_id(modules, event_id_of(tag), &function);
    *threshold = module
                     ? scope_slow_ns(modules->scope, image_function_names(module->image, function))
                     : NEVER_SLOW;
    return *threshold;
}

static void open_call(struct shadow_stack *shadow, uint32_t tag, uint32_t token,
                      uint64_t earlier_ns)
{
    struct stamps *stamps = &shadow->stamps;
    uint64_t slow_ns = threshold_of(shadow, tag, token);
    if (slow_ns == NEVER_SLOW)
        return;
    stamps_drop_ended(shadow);
    struct batch_place place = batch_here(shadow);
    uint64_t start_ns = batch_add_stamp(shadow, stamps->now_ns, false);
    array_push(&stamps->open, (struct stamped_call){depth_of(shadow) + 1, token, start_ns, slow_ns,
                                                    earlier_ns, .place = place});
}

void stamps_before_call(struct shadow_stack *shadow, uint32_t tag, uint32_t token)
{
    if (shadow->stamps.kind == EVENT_ENTER)
        open_call(shadow, tag, token, 0);
}

void stamps_before_resume(struct shadow_stack *shadow, const struct frame *frame)
{
    if (frame->extent == CALL_RESUMED)
        open_call(shadow, frame->tag, frame->token, frame->earlier_stretches);
}

/* Whether the present event marks the moment at which the top frame leaves. Any other event only
 * shows that it has left at some time. */
static bool marks_end(const struct shadow_stack *shadow)
{
    const struct stamps *stamps = &shadow->stamps;
    if (!stamps->has_event || stamps->kind == EVENT_ENTER)
        return false;
    return (stamps->kind != EVENT_EXIT && stamps->kind != EVENT_TAIL) ||
           shadow->at.top->stack == stamps->stack;
}

bool stamps_before_pop(struct shadow_stack *shadow, enum token_operation operation)
{
    struct stamps *stamps = &shadow->stamps;
    stamps_drop_ended(shadow);
    if (!stamps->open.count || array_last(&stamps->open)->depth != depth_of(shadow))
        return false;
    const struct stamped_call *call = array_last(&stamps->open);
    bool is_known = marks_end(shadow), is_bound = !is_known || stamps->is_jump;
    uint64_t end_ns = operation == TOKEN_ABANDON || is_known ? stamps->now_ns : 0;
    batch_add_stamp(shadow, end_ns, is_bound && operation != TOKEN_ABANDON);
    uint64_t elapsed_ns = call->earlier_ns + stamps_elapsed_ns(shadow, call);
    struct frame *frame = shadow->at.top;
    if (operation == TOKEN_SUSPEND) {
        frame->extent = is_bound ? CALL_PARTIAL : CALL_RESUMED;
        frame->earlier_stretches = elapsed_ns;
    } else if (operation == TOKEN_NOTHING && !is_bound) {
        timing_add_whole_call(&shadow->timings.items[shadow_timing(shadow, call->token)],
                              elapsed_ns);
    }
    stamps->untimed_calls += is_bound && operation != TOKEN_ABANDON;
    return true;
}

void stamps_after_pop(struct shadow_stack *shadow)
{
    struct stamps *stamps = &shadow->stamps;
    const struct stamped_call *call = &stamps->open.items[--stamps->open.count];
    if (kept_order_is_slow(shadow, call))
        kept_order_keep(shadow, call);
}

static bool has_stamp_at(const struct shadow_stack *shadow, target_addr returns_to)
{
    const struct mapping *mapping = code_map_find(shadow->space->code, returns_to - 1);
    const struct plan *plan = mapping && mapping->module ? mapping->module->plan.plan : NULL;
    if (!plan)
        return false;
    link_addr address = returns_to - mapping->bias;
    size_t count = array_count_up_to(&plan->stamped_returns, address, address);
    return count && plan->stamped_returns.items[count - 1].address == address;
}

/* Raises the frames that tail calls have stacked at `stack`, if one of them is timed and a stamp
 * will follow their return. Tail calls that go round in a cycle are raised only once. */
static bool await_return(struct shadow_stack *shadow, uint32_t stack)
{
    shadow_pop_through(shadow, stack - 1);
    stamps_drop_ended(shadow);
    struct frame *below = shadow->at.top;
    while (below->stack == stack)
        below--;
    const struct stamps *stamps = &shadow->stamps;
    if (!stamps->open.count ||
        array_last(&stamps->open)->depth <= (size_t)(below - shadow->frames.items) ||
        below->stack == stack + RAISED || !has_stamp_at(shadow, shadow->at.top->site))
        return false;
    for (struct frame *frame = shadow->at.top; frame > below; frame--) {
        frame->tag = frame_plain_tag(frame);
        frame->stack += RAISED;
    }
    return true;
}

bool stamps_begin_event(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload,
                        uint64_t tick)
{
    struct stamps *stamps = &shadow->stamps;
    stamps->has_event = true;
    stamps->kind = event_kind_of(head);
    stamps->stack = stack_of_event(head);
    stamps->now_ns = run_clock_ns(&shadow->batch.run_clock, shadow->replay, tick);
    stamps->is_jump = stamps->kind == EVENT_TAIL
                          ? shadow_judge_jump(shadow, (uint32_t)head, payload[0]) != JUMP_STAYS
                          : stamps->kind == EVENT_EXIT && event_id_of(head) == EXIT_BY_JUMP;
    if (stamps->kind == EVENT_LAND && event_id_of(head) == LAND_AFTER_CALL) {
        shadow_pop_through(shadow, stamps->stack - 1);
        return false;
    }
    bool has_stamps_ahead = stamps->kind == EVENT_TAIL && payload[0] == TAIL_TO_PROBED;
    return !stamps->is_jump || has_stamps_ahead || !await_return(shadow, stamps->stack);
}

void stamps_end_event(struct shadow_stack *shadow)
{
    shadow->stamps.has_event = shadow->stamps.is_jump = false;
    if (shadow->batch.is_overdue && !shadow->stamps.open.count)
        batch_write(shadow);
}

void stamps_write_note(struct shadow_stack *shadow)
{
    if (shadow->stamps.untimed_calls && !shadow->replay->has_untimed_calls)
        recording_add_note(shadow->replay->writer,
                           "Some calls that --slow names ended with no stamp, as after a tail call "
                           "in a callback. They are in no percentile, and may have been slow "
                           "unseen: name their caller or their callee too.");
    shadow->replay->has_untimed_calls |= shadow->stamps.untimed_calls != 0;
}

void stamps_free(struct stamps *stamps)
{
    array_free(&stamps->open);
    array_free(&stamps->thresholds);
}
