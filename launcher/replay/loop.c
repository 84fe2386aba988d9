/* The replay loop. It must keep up with a program that does nothing but call, so it handles just
 * the ordinary events: calls, returns and tail calls of a kind that it has seen before, where the
 * stack pointer is as expected. It hands on the rest. `timed` and `hooks` are constants in the
 * inlined functions, so that the compiler makes a loop for each mode. */
#include "arch/cache.h"
#include "launcher/replay/hooks.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* A probe may cost less than was calibrated. What could not be taken off one interval is taken off
 * the next ones, up to this many ticks. */
#define MAX_DEBT_TICKS 64

/* Moves the clock to an event at `tick`, less the `cost` of its probe and any delays before it. */
ALWAYS_INLINE void advance_clock(struct position *at, struct shadow_stack *shadow, uint64_t tick,
                                 uint64_t cost)
{
    at->offset += cost;
    int64_t ahead =
        (int64_t)((tick << COST_SHIFT) - at->offset - (at->clock << (COST_SHIFT + UNIT_SHIFT)));
    if (UNLIKELY(ahead > shadow->long_gap || tick >= shadow->resumed_at)) {
        uint64_t delays = shadow_delays_before(shadow, at->clock, at->offset, tick);
        at->offset += delays;
        ahead -= (int64_t)delays;
    }
    const int64_t max_debt = MAX_DEBT_TICKS << COST_SHIFT;
    at->offset += (uint64_t)((ahead < -max_debt ? ahead : -max_debt) + max_debt);
    at->clock += (uint64_t)(ahead > 0 ? ahead : 0) >> (COST_SHIFT + UNIT_SHIFT);
}

/* Whether an entry at the top frame's own stack pointer just nests in it. */
ALWAYS_INLINE bool is_plain_tail_call(const struct frame *top, uint32_t tag, uint32_t stack,
                                      target_addr site)
{
    if (!event_is_tail_call(top->stack, top->site, stack, site))
        return false;
    do {
        if (top->tag == tag)
            return false;
    } while ((--top)->stack == stack);
    return true;
}

ALWAYS_INLINE void position_return_hooked(struct position *at, struct shadow_stack *shadow,
                                          bool timed)
{
    const struct frame *frame = at->top;
    position_return(at, shadow, timed);
    if (__builtin_expect(at->top->stack == frame->stack && frame->outermost, 0))
        while (at->top->stack == frame->stack)
            position_return(at, shadow, timed);
}

void shadow_pop_hooked(struct shadow_stack *shadow)
{
    position_return_hooked(&shadow->at, shadow, shadow->timed);
}

/* Returns how many words it has used up, or 0 if the event is not ordinary. */
ALWAYS_INLINE unsigned replay_hook_enter(struct position *at, struct shadow_stack *shadow,
                                         struct slot *slots, unsigned shift, const uint64_t *event,
                                         const uint64_t *end, bool timed)
{
    __builtin_prefetch((const uint8_t *)event + CACHE_LOOKAHEAD);
    uint64_t head = event[0];
    target_addr function = event[1], site = event[2];
    bool shares = hook_shares_frame(at->top, head, site);
    uint32_t stack = shares ? at->top->stack : stack_of_hook(head);
    if (UNLIKELY(stack_distance(at->top->stack, stack) + (int64_t)shares <= 0))
        return 0;
    struct slot *slot = table_probe(slots, shift, key_of(at->top->tag, (uint32_t)function),
                                    hook_address(function, site));
    if (UNLIKELY(!slot) || UNLIKELY(at->returns > TOKEN_MAX_RETURNS))
        return 0;
    bool ends_caller = shares && hook_is_outermost(head);
    if (!timed && LIKELY(event + 3 < end) && event_kind_of(event[3]) == EVENT_HOOK_EXIT &&
        LIKELY(event_stack_of(event[3]) == (uint32_t)function && !ends_caller)) {
        position_count(at, slot);
        at->returns = 1;
        return 4;
    }
    if (timed)
        advance_clock(at, shadow, event[3], shadow->probe_cost);
    position_call(at, shadow, slot, slot->callee_tag, stack, site, timed);
    frame_mark_hooked(at->top, head, function);
    return 3 + timed;
}

/* Returns the first event that is not ordinary, or the end. Hook events are ordinary only with
 * `hooks`, so that other programs do not pay for the tests. */
ALWAYS_INLINE const uint64_t *replay_ordinary(struct shadow_stack *shadow, const uint64_t *event,
                                              const uint64_t *end, bool timed, bool hooks)
{
    struct position at = shadow->at;
    struct slot *slots = shadow->table.slots;
    unsigned shift = shadow->table.shift;
    uint64_t cost = shadow->probe_cost;

    while (event < end) {
        uint64_t head = *event;
        uint32_t tag = (uint32_t)head, stack = stack_of_event(head);
        enum event_kind kind = event_kind_of(head);

        if (hooks && kind == EVENT_HOOK_ENTER) {
            unsigned words = replay_hook_enter(&at, shadow, slots, shift, event, end, timed);
            if (UNLIKELY(!words))
                break;
            event += words;
            continue;
        }
        if (hooks && LIKELY(kind == EVENT_HOOK_EXIT)) {
            if (UNLIKELY(!frame_is_hooked(at.top, event_stack_of(head))))
                break;
            if (timed)
                advance_clock(&at, shadow, event[1], cost);
            position_return_hooked(&at, shadow, timed);
            event += 1 + timed;
            continue;
        }

        if (kind == EVENT_ENTER) {
            __builtin_prefetch((const uint8_t *)event + CACHE_LOOKAHEAD);
            target_addr site = event[1];
            bool deeper = stack_distance(at.top->stack, stack) > 0;
            if (UNLIKELY(!deeper) &&
                (at.top->tag & FRAME_UNSURE || !is_plain_tail_call(at.top, tag, stack, site)))
                break;
            struct slot *slot = table_probe(slots, shift, key_of(at.top->tag, tag), site);
            if (UNLIKELY(!slot) || UNLIKELY(at.returns > TOKEN_MAX_RETURNS))
                break;

            /* Half of all calls make none themselves, and need no frame. */
            if (!timed && LIKELY(deeper) && event[2] == head + EVENT_EXIT &&
                LIKELY(event + 2 < end)) {
                position_count(&at, slot);
                at.returns = 1;
                event += 3;
                continue;
            }
            if (timed)
                advance_clock(&at, shadow, event[2], cost);
            position_call(&at, shadow, slot, tag, stack, site, timed);
            event += 2 + timed;
            continue;
        }

        if (UNLIKELY(at.top->stack != stack))
            break;
        bool leaves = true;
        if (LIKELY(kind == EVENT_EXIT)) {
            event += 1 + timed;
        } else if (kind == EVENT_TAIL && !(at.top->tag & FRAME_UNSURE)) {
            const struct slot *slot = table_probe(slots, shift, key_of(KEY_JUMP, tag), event[1]);
            if (!slot || slot->value == JUMP_BINDS)
                break;
            leaves = slot->value == JUMP_LEAVES;
            event += 2 + timed;
        } else {
            break;
        }
        if (timed)
            advance_clock(&at, shadow, event[-1], cost);
        if (leaves)
            do
                position_return(&at, shadow, timed);
            while (at.top->stack == stack);
    }

    if (timed) {
        shadow->at = at;
    } else {
        shadow->at.top = at.top;
        shadow->at.token = at.token;
        shadow->at.returns = at.returns;
    }
    return event;
}

__attribute__((noinline)) static const uint64_t *
replay_untimed(struct shadow_stack *shadow, const uint64_t *event, const uint64_t *end)
{
    return replay_ordinary(shadow, event, end, false, false);
}

__attribute__((noinline)) static const uint64_t *
replay_timed(struct shadow_stack *shadow, const uint64_t *event, const uint64_t *end)
{
    return replay_ordinary(shadow, event, end, true, false);
}

__attribute__((noinline)) static const uint64_t *
replay_with_hooks(struct shadow_stack *shadow, const uint64_t *event, const uint64_t *end)
{
    return shadow->timed ? replay_ordinary(shadow, event, end, true, true)
                         : replay_ordinary(shadow, event, end, false, true);
}

static void replay_unusual(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload)
{
    switch (event_kind_of(head)) {
    case EVENT_ENTER:
        shadow_on_enter(shadow, head, payload[0]);
        break;
    case EVENT_EXIT:
        shadow_pop_through(shadow, stack_of_event(head));
        break;
    case EVENT_TAIL:
        shadow_on_tail(shadow, head, payload[0]);
        break;
    case EVENT_LAND:
        shadow_on_land(shadow, payload[0]);
        shadow_end_inlined(shadow, event_id_of(head));
        break;
    case EVENT_COUNT:
        shadow_on_count(shadow, head);
        break;
    case EVENT_HOOK_ENTER:
        shadow->has_hooks = true;
        shadow_on_hook_enter(shadow, head, payload[0], payload[1]);
        break;
    case EVENT_HOOK_EXIT:
        shadow_on_hook_exit(shadow, event_stack_of(head));
        break;
    case EVENT_SWITCH_OUT:
        shadow_on_switch_out(shadow, payload[1]);
        break;
    case EVENT_SWITCH_IN:
        shadow_on_switch_in(shadow, event_id_of(head), payload[1]);
        break;
    default:
        shadow->lost_events++;
        break;
    }
}

/* False if the event holds no captured values, or nobody wants them. */
static bool offer_to_listeners(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload)
{
    if (!event_is_capture(event_kind_of(head)))
        return false;
    const uint64_t *values = payload + event_is_ordered(event_kind_of(head));
    struct capture_listener *listener = shadow->listeners;
    while (listener && !listener->hear(listener, head, values))
        listener = listener->next;
    return listener != NULL;
}

const uint64_t *shadow_replay(struct shadow_stack *shadow, const uint64_t *at, const uint64_t *end,
                              uint64_t limit, uint64_t *waits_for)
{
    *waits_for = NO_SEQUENCE;
    for (bool has_room = false; at < end;) {
        if (!has_room)
            shadow_reserve(shadow, (size_t)(end - at + 1) / 2);
        /* Captures often come in a row, as at the entry and the exit of an uncounted function. */
        if (!event_is_capture(event_kind_of(*at)))
            at = shadow->has_hooks ? replay_with_hooks(shadow, at, end)
                 : shadow->timed   ? replay_timed(shadow, at, end)
                                   : replay_untimed(shadow, at, end);
        if (at >= end)
            break;

        uint64_t head = *at;
        enum event_kind kind = event_kind_of(head);
        if (event_is_ordered(kind) && at[1] >= limit && limit != NO_SEQUENCE) {
            *waits_for = at[1] - (at[1] == NO_SEQUENCE);
            break;
        }
        unsigned words = event_words(kind);
        if (shadow->timed)
            advance_clock(&shadow->at, shadow, at[words++], shadow->probe_cost);
        /* A listener pushes no frame and writes no token, so it uses up none of the room. */
        has_room = offer_to_listeners(shadow, head, at + 1);
        if (!has_room)
            replay_unusual(shadow, head, at + 1);
        at += words;
    }
    shadow_write_if_due(shadow);
    return at < end ? at : end;
}
