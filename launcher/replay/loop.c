/* The replay loop. It must keep up with a program that does nothing but call, so it handles just
 * the ordinary events: calls, returns and tail calls of a kind that it has seen before, where the
 * stack pointer is as expected. It hands on the rest. Workers run it without the state lock, so it
 * touches nothing but its shadow stack. `timed`, `hooks` and `values` are constants in the inlined
 * functions, so that the compiler makes a loop for each mode. */
#include "arch/cache.h"
#include "launcher/host/state_lock.h"
#include "launcher/replay/hooks.h"
#include "launcher/replay/values.h"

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

/* Whether a tail call from the top frame just nests in it, and does not close a cycle. */
ALWAYS_INLINE bool is_plain_tail_call(const struct frame *top, uint32_t tag)
{
    uint32_t stack = top->stack;
    if (top->tag & FRAME_UNSURE)
        return false;
    do {
        if (frame_plain_tag(top) == tag)
            return false;
    } while ((--top)->stack == stack);
    return true;
}

/* Pops the inferred frames whose stack pointer is at `stack` or deeper. */
ALWAYS_INLINE void position_infer_returns(struct position *at, uint32_t stack, bool timed)
{
    while (!timed && stack_distance(at->top->stack, stack) <= 0 &&
           LIKELY(frame_is_inferred(at->top))) {
        at->top--;
        at->returns++;
    }
}

/* Pops the inferred frames above the one with this head. False, with none popped, if there is no
 * such frame, if another kind is in the way, or if the returns would not fit into a token. */
ALWAYS_INLINE bool position_return_to(struct position *at, uint64_t head)
{
    struct frame *top = at->top;
    if (top->head == head)
        return true;
    uint32_t returns = at->returns;
    do {
        if (UNLIKELY(!frame_is_inferred(top)))
            return false;
        returns++;
    } while ((--top)->head != head);
    if (UNLIKELY(returns >= TOKEN_MAX_RETURNS))
        return false;
    at->top = top;
    at->returns = returns;
    return true;
}

/* Most events of a run without times are a direct call that is just like the first from its site,
 * or the exit of a call that was no tail call. This loop takes only those, in as few instructions
 * as it can, and returns the first other event or the end. */
ALWAYS_INLINE const uint64_t *replay_commonest(struct position *at, struct site_slot *sites,
                                               uint32_t site_mask, const uint64_t *event,
                                               const uint64_t *end)
{
    if (UNLIKELY(at->returns >= TOKEN_MAX_RETURNS))
        return event;
    do {
        uint64_t head = *event;
        struct site_slot *slot = site_cache_slot(sites, site_mask, (uint32_t)head);
        if (LIKELY(slot->tag == (uint32_t)head)) {
            if (UNLIKELY(!position_return_to(at, head + slot->to_caller)))
                break;
            __builtin_prefetch((const uint8_t *)event + CACHE_LOOKAHEAD);
            struct frame *frame = ++at->top;
            frame->head = head + slot->to_callee;
            memcpy((uint8_t *)frame + offsetof(struct frame, token), &slot->origin,
                   sizeof slot->origin);
            position_write_token(at, slot->origin.token);
            slot->calls++;
            continue;
        }
        if (event_kind_of(head) != EVENT_EXIT ||
            UNLIKELY(!position_return_to(at, head - EVENT_EXIT)) ||
            at->top[-1].stack == event_stack_of(head) || UNLIKELY(at->returns >= TOKEN_MAX_RETURNS))
            break;
        at->top--;
        at->returns++;
    } while (++event < end);
    return event;
}

/* The table of a shadow stack, which stays in place while the loop runs. */
struct lookup {
    struct slot *arcs;
    unsigned arc_shift;
};

ALWAYS_INLINE struct slot *find_arc(struct lookup lookup, uint32_t caller, uint32_t tag,
                                    target_addr site)
{
    return table_probe(lookup.arcs, lookup.arc_shift, key_of(caller, tag), site);
}

/* These find the slot of a call, and pop the frames that have returned before it. They give NULL if
 * the call is not ordinary. */

ALWAYS_INLINE struct slot *prepare_tail_call(struct position *at, struct lookup lookup,
                                             uint32_t tag, bool timed)
{
    struct slot *slot = is_plain_tail_call(at->top, tag)
                            ? find_arc(lookup, frame_plain_tag(at->top), tag, at->top->site)
                            : NULL;
    if (UNLIKELY(!slot) || UNLIKELY(at->returns > TOKEN_MAX_RETURNS))
        return NULL;
    frame_hand_over(at->top, timed);
    return slot;
}

/* For a call from below the top frame's stack pointer. */
ALWAYS_INLINE struct slot *prepare_deeper_call(struct position *at, struct lookup lookup,
                                               uint32_t tag, target_addr site, bool timed)
{
    struct slot *slot = find_arc(lookup, at->top->tag, tag, site);
    if (LIKELY(slot) || timed || !frame_is_inferred(at->top))
        return slot;

    /* Code without probes calls back from any depth, above frames that have returned. */
    struct frame *caller = at->top;
    while (frame_is_inferred(caller))
        caller--;
    slot = find_arc(lookup, caller->tag, tag, site);
    if (slot) {
        at->returns += (uint32_t)(at->top - caller);
        at->top = caller;
    }
    return slot;
}

ALWAYS_INLINE struct slot *prepare_entry(struct position *at, struct lookup lookup, uint32_t tag,
                                         uint32_t stack, target_addr site, bool timed)
{
    position_infer_returns(at, stack, timed);
    if (stack_distance(at->top->stack, stack) > 0)
        return prepare_deeper_call(at, lookup, tag, site, timed);
    return event_is_tail_call(at->top->stack, at->top->site, stack, site)
               ? prepare_tail_call(at, lookup, tag, timed)
               : NULL;
}

/* Any other EVENT_CALL: a tail call, or one from a caller whose frame varies in size. */
ALWAYS_INLINE bool replay_other_call(struct position *at, struct shadow_stack *shadow,
                                     struct lookup lookup, const struct site_slot *known,
                                     uint64_t head)
{
    uint32_t id = event_id_of(head), stack = stack_of_call(head);
    struct slot *slot = NULL;
    target_addr site = 0;
    if (LIKELY(call_kind_of(id) == CALL_TAIL)) {
        position_infer_returns(at, stack - 1, false);
        site = at->top->site;
        if (LIKELY(at->top->stack == stack))
            slot = prepare_tail_call(at, lookup, event_tag(EVENT_ENTER, call_number_of(id)), false);
    } else if (known->tag == (uint32_t)head) {
        position_infer_returns(at, stack, false);
        site = known->origin.site;
        if (stack_distance(at->top->stack, stack) > 0)
            slot = prepare_deeper_call(at, lookup, known->callee_tag, site, false);
    }
    if (UNLIKELY(!slot) || UNLIKELY(at->returns > TOKEN_MAX_RETURNS))
        return false;
    position_call(at, shadow, slot, stack, site, false);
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
    position_call(at, shadow, slot, stack, site, timed);
    frame_mark_hooked(at->top, head, function);
    return 3 + timed;
}

/* The frame for the entry at `entry` has just been pushed. Takes the fetches that follow, and the
 * exit too if the function makes no calls. Goes on for as long as it is called again from the same
 * place. It is not inlined, so that it has the registers to itself. */
__attribute__((noinline)) static const uint64_t *
replay_valued_leaf(struct position *position, struct value_output *stream, struct slot *slot,
                   const uint64_t *entry, const uint64_t *end)
{
    const uint64_t head = entry[0], site = entry[1], *event = entry + 2;
    uint32_t stack = stack_of_event(head);
    if (UNLIKELY(position->top[-1].stack == stack || position->top->head != head))
        return event;
    struct position at = {.top = position->top, .token = position->token};
    struct value_output output = *stream;
    for (;;) {
        while (event < end && values_are_ordinary(*event, stack, &output))
            event = position_write_values(&at, &output, event, 1);
        if (event >= end || *event != head + EVENT_EXIT)
            break;
        at.returns = 1;
        if (++event + 1 >= end || event[0] != head || event[1] != site) {
            at.top--;
            break;
        }
        __builtin_prefetch((const uint8_t *)event + CACHE_LOOKAHEAD);
        position_count(&at, slot);
        event += 2;
    }
    position->top = at.top;
    position->token = at.token;
    position->returns = at.returns;
    *stream = output;
    return event;
}

/* Returns the first event that is not ordinary, or the end. The events of hooks are ordinary only
 * with `hooks`, and those of fetches only with `values`, so that other runs do not pay for the
 * tests. */
ALWAYS_INLINE const uint64_t *replay_ordinary(struct shadow_stack *shadow, const uint64_t *event,
                                              const uint64_t *end, bool timed, bool hooks,
                                              bool values)
{
    struct position at = shadow->at;
    struct slot *slots = shadow->table.slots;
    unsigned shift = shadow->table.shift;
    struct lookup lookup = {slots, shift};
    struct site_slot *sites = shadow->sites.slots;
    uint32_t site_mask = shadow->sites.mask;
    uint64_t cost = shadow->probe_cost;
    struct value_output output = values ? values_begin_output(shadow) : (struct value_output){0};

    while (event < end) {
        if (!timed && !hooks && !(values && event_kind_of(*event) == EVENT_ENTER) &&
            (event = replay_commonest(&at, sites, site_mask, event, end)) == end)
            break;
        uint64_t head = *event;
        uint32_t tag = (uint32_t)head, stack = stack_of_event(head);
        enum event_kind kind = event_kind_of(head);

        if (!timed && kind == EVENT_CALL) {
            if (UNLIKELY(!replay_other_call(&at, shadow, lookup,
                                            site_cache_slot(sites, site_mask, tag), head)))
                break;
            event++;
            continue;
        }

        if (hooks && kind == EVENT_HOOK_ENTER) {
            if (UNLIKELY(frame_is_inferred(at.top)))
                break;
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
            struct slot *slot = prepare_entry(&at, lookup, tag, stack, site, timed);
            if (UNLIKELY(!slot) || UNLIKELY(at.returns > TOKEN_MAX_RETURNS))
                break;
            if (timed)
                advance_clock(&at, shadow, event[2], cost);
            position_call(&at, shadow, slot, stack, site, timed);
            event += 2 + timed;
            if (values && !timed && event < end && event_kind_of(*event) == EVENT_VALUE)
                event = replay_valued_leaf(&at, &output, slot, event - 2, end);
            continue;
        }

        if (values && values_are_ordinary(head, stack, &output)) {
            position_infer_returns(&at, stack - 1, timed);
            if (UNLIKELY(at.top->stack != stack || at.returns > TOKEN_MAX_RETURNS))
                break;
            event = position_write_values(&at, &output, event, frames_at_top(at.top));
            if (timed)
                advance_clock(&at, shadow, *event++, cost);
            continue;
        }

        if (UNLIKELY(kind != EVENT_EXIT && kind != EVENT_TAIL))
            break;
        position_infer_returns(&at, stack - 1, timed);
        if (UNLIKELY(at.top->stack != stack))
            break;
        bool leaves = true;
        if (LIKELY(kind == EVENT_EXIT)) {
            event += 1 + timed;
        } else if (!(at.top->tag & FRAME_UNSURE)) {
            const struct slot *slot = table_probe(slots, shift, key_of(KEY_JUMP, tag), event[1]);
            if (!slot || slot->value == JUMP_BINDS)
                break;
            leaves = slot->value == JUMP_LEAVES;
            if (slot->value == JUMP_TO_PROBED)
                at.top->tag = frame_plain_tag(at.top);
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

    if (values)
        values_end_output(shadow, output);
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
    return replay_ordinary(shadow, event, end, false, false, false);
}

__attribute__((noinline)) static const uint64_t *
replay_timed(struct shadow_stack *shadow, const uint64_t *event, const uint64_t *end)
{
    return replay_ordinary(shadow, event, end, true, false, false);
}

__attribute__((noinline)) static const uint64_t *
replay_with_hooks(struct shadow_stack *shadow, const uint64_t *event, const uint64_t *end)
{
    return shadow->timed ? replay_ordinary(shadow, event, end, true, true, false)
                         : replay_ordinary(shadow, event, end, false, true, false);
}

__attribute__((noinline)) static const uint64_t *
replay_with_values(struct shadow_stack *shadow, const uint64_t *event, const uint64_t *end)
{
    return shadow->timed ? replay_ordinary(shadow, event, end, true, false, true)
                         : replay_ordinary(shadow, event, end, false, false, true);
}

static void replay_unusual(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload)
{
    switch (event_kind_of(head)) {
    case EVENT_ENTER:
        shadow_on_enter(shadow, (uint32_t)head, stack_of_event(head), payload[0]);
        break;
    case EVENT_CALL:
        shadow_on_call(shadow, head);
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
        if (event_id_of(head) == LAND_FOR_GOOD)
            shadow_keep_top(shadow);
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
    case EVENT_VALUE:
        shadow_on_fetch(shadow, head, payload);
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

/* Whether a function whose returns are inferred can be running at such an event. */
static bool may_come_from_inferred(enum event_kind kind)
{
    return kind == EVENT_CALL || kind == EVENT_ENTER || kind == EVENT_EXIT || kind == EVENT_TAIL ||
           kind == EVENT_LAND;
}

/* False if the event holds no captured values, or nobody wants them. */
static bool offer_to_listeners(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload)
{
    if (!event_is_capture(event_kind_of(head)) || event_is_fetch(head))
        return false;
    const uint64_t *values = payload + event_is_ordered(event_kind_of(head));
    struct capture_listener *listener = shadow->listeners;
    while (listener && !listener->hear(listener, head, values))
        listener = listener->next;
    return listener != NULL;
}

/* `tick` is that of the event with `timed`. Otherwise all events up to the next sighting share one
 * span. */
static void tell_time(struct shadow_stack *shadow, uint64_t tick)
{
    struct batch *batch = &shadow->batch;
    uint64_t to_ns = shadow->timed ? run_clock_ns(&batch->run_clock, shadow->replay, tick)
                                   : batch->next_ns ?: replay_now_ns(shadow->replay);
    struct time_span span = {shadow->timed || batch->marked_ns > to_ns ? to_ns : batch->marked_ns,
                             to_ns};
    for (struct capture_listener *listener = shadow->listeners; listener; listener = listener->next)
        if (listener->set_time)
            listener->set_time(listener, span);
}

static void replay_stamped(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload,
                           uint64_t tick)
{
    if (stamps_begin_event(shadow, head, payload, tick))
        replay_unusual(shadow, head, payload);
    stamps_end_event(shadow);
}

const uint64_t *shadow_replay(struct shadow_stack *shadow, const uint64_t *at, const uint64_t *end,
                              uint64_t limit, uint64_t *waits_for)
{
    *waits_for = NO_SEQUENCE;
    for (bool has_room = false, knows_time = !shadow->listeners; at < end;) {
        /* With a tick, an event has at least two words for each of its tokens, unless it is a
         * fetch's. */
        if (!has_room)
            shadow_reserve(
                shadow, (size_t)(end - at) / (1U + (shadow->timed && !shadow->values.items)) + 1);
        /* Captures often come in a row, as at the entry and the exit of an uncounted function. */
        if (!event_is_capture(event_kind_of(*at)) || event_is_fetch(*at))
            at = shadow->has_hooks      ? replay_with_hooks(shadow, at, end)
                 : shadow->values.items ? replay_with_values(shadow, at, end)
                 : shadow->timed        ? replay_timed(shadow, at, end)
                                        : replay_untimed(shadow, at, end);
        if (at >= end)
            break;

        bool is_stamped = event_kind_of(*at) == EVENT_STAMPED && shadow->replay->stamped;
        uint64_t head = is_stamped ? event_unstamped(*at) : *at;
        enum event_kind kind = event_kind_of(head);
        if (event_is_ordered(kind) && at[1] >= limit && limit != NO_SEQUENCE) {
            *waits_for = at[1] - (at[1] == NO_SEQUENCE);
            break;
        }
        unsigned words =
            kind == EVENT_VALUE ? 1 + value_count_of(event_id_of(head)) : event_words(kind);
        if (shadow->timed)
            advance_clock(&shadow->at, shadow, at[words++], shadow->probe_cost);
        state_lock();
        if (!may_come_from_inferred(kind))
            shadow_pop_inferred(shadow);
        if (!knows_time && event_is_capture(kind)) {
            tell_time(shadow, at[words - 1]);
            knows_time = !shadow->timed;
        }
        /* A listener pushes no frame and writes no token, so it uses up none of the room. */
        has_room = !is_stamped && offer_to_listeners(shadow, head, at + 1);
        if (is_stamped)
            replay_stamped(shadow, head, at + 1, at[words++]);
        else if (!has_room)
            replay_unusual(shadow, head, at + 1);
        state_unlock();
        at += words;
    }
    shadow_write_if_due(shadow);
    return at < end ? at : end;
}
