/* A shadow stack from its creation to its end: its frames, and what it writes to the recording. */
#include "launcher/replay/shadow_stack_private.h"

#include <sys/param.h>

#include "arch/ticks.h"
#include "base/memory.h"
#include "launcher/host/state_lock.h"

#define TOKENS_PER_BATCH 65536
#define MAX_TIME_SIZE 10

/* Each call has a token, so writing the sums this often keeps a slot's count within 32 bits. */
#define MAX_TOKENS_PER_SUM (UINT64_C(1) << 31)

static size_t depth_of(const struct shadow_stack *shadow)
{
    return (size_t)(shadow->at.top - shadow->frames.items);
}

/* The replay loop moves only the pointers in `at`. This brings the counts of the arrays up to them.
 */
static void update_counts(struct shadow_stack *shadow)
{
    shadow->frames.count = depth_of(shadow) + 1;
    shadow->tokens.count = (size_t)(shadow->at.token - shadow->tokens.items);
    shadow->ticks.count = (size_t)(shadow->at.ticks - shadow->ticks.items);
}

static void reserve_from_counts(struct shadow_stack *shadow, size_t events)
{
    size_t steps = 2 * events + shadow->frames.count + 1;
    array_reserve(&shadow->frames, events + 1);
    array_reserve(&shadow->tokens, events + 2 + (steps + shadow->at.returns) / TOKEN_MAX_RETURNS);
    array_reserve(&shadow->ticks, shadow->timed ? steps * MAX_TIME_SIZE : 0);
    shadow->at.top = array_last(&shadow->frames);
    shadow->at.token = shadow->tokens.items + shadow->tokens.count;
    shadow->at.ticks = shadow->ticks.items + shadow->ticks.count;
}

void shadow_reserve(struct shadow_stack *shadow, size_t events)
{
    update_counts(shadow);
    reserve_from_counts(shadow, events);
}

void shadow_reserve_words(struct shadow_stack *shadow, size_t words)
{
    update_counts(shadow);
    size_t returns = shadow->frames.count + shadow->at.returns;
    array_reserve(&shadow->tokens, words + 3 + returns / TOKEN_MAX_RETURNS);
    shadow->at.token = shadow->tokens.items + shadow->tokens.count;
}

struct shadow_stack *shadow_create(struct replay *replay, struct replay_space *space,
                                   uint32_t thread_record, target_addr stack)
{
    struct shadow_stack *shadow = NEW(struct shadow_stack);
    shadow->replay = replay;
    shadow->space = space;
    shadow->thread = thread_record;
    shadow->timed = replay->timed;
    shadow->probe_cost = replay->probe_cost;
    shadow->on_stack = event_stack_for(stack);
    shadow->recent_work.offset = shadow->at.offset = replay->first_tick << COST_SHIFT;
    shadow->long_gap = INT64_MAX;
    shadow->resumed_at = UINT64_MAX;
    table_init(&shadow->table);
    site_cache_init(&shadow->sites);
    array_push(&shadow->frames, (struct frame){.tag = FRAME_BARRIER, .stack = 1});
    reserve_from_counts(shadow, 0);
    batch_start(shadow);
    return shadow;
}

void shadow_add_listener(struct shadow_stack *shadow, struct capture_listener *listener)
{
    LL_APPEND(shadow->listeners, listener);
}

void shadow_count_lost_event(struct shadow_stack *shadow)
{
    shadow->lost_events++;
}

/* Writes pending returns until few enough are left to go with the next token. */
static void settle_returns(struct shadow_stack *shadow)
{
    for (; shadow->at.returns > TOKEN_MAX_RETURNS; shadow->at.returns -= TOKEN_MAX_RETURNS)
        *shadow->at.token++ = TOKEN_NOTHING << TOKEN_SHIFT | TOKEN_MAX_RETURNS;
}

void shadow_write_operation(struct shadow_stack *shadow, enum token_operation operation)
{
    shadow_reserve_words(shadow, 1);
    settle_returns(shadow);
    position_write_token(&shadow->at, (uint32_t)operation << TOKEN_SHIFT);
}

void shadow_push(struct shadow_stack *shadow, struct slot *slot, uint32_t stack, target_addr site)
{
    if (shadow->stamps.has_event)
        stamps_before_call(shadow, slot->callee_tag, slot->value);
    settle_returns(shadow);
    position_call(&shadow->at, shadow, slot, stack, site, shadow->timed);
}

void shadow_pop(struct shadow_stack *shadow)
{
    if (frame_is_function(shadow->at.top)) {
        bool is_timed = shadow->stamps.open.count && stamps_before_pop(shadow, TOKEN_NOTHING);
        position_return(&shadow->at, shadow, shadow->timed);
        if (is_timed)
            stamps_after_pop(shadow);
    } else {
        shadow->at.top--;
        shadow->at.top->timer.in_callees += shadow->at.top[1].timer.in_callees;
    }
}

void shadow_pop_through(struct shadow_stack *shadow, uint32_t stack)
{
    while (!shadow_is_empty(shadow) && stack_distance(shadow->at.top->stack, stack) <= 0)
        shadow_pop(shadow);
}

void shadow_resume(struct shadow_stack *shadow, struct frame frame)
{
    shadow_reserve(shadow, 1);
    frame.token &= ~TOKEN_HAS_PATH;
    call_timer_start(&frame.timer, shadow->at.clock);
    if (frame_is_function(&frame)) {
        if (shadow->stamps.has_event)
            stamps_before_resume(shadow, &frame);
        shadow_write_operation(shadow, TOKEN_RESUME);
        position_write_token(&shadow->at, frame.token);
        if (shadow->timed) {
            frame.timing = shadow_timing(shadow, frame.token);
            shadow->depths.items[shadow->timings.items[frame.timing].depth]++;
            position_write_time(&shadow->at);
        }
    } else if (frame.alternate_stack) {
        shadow->alternate_stacks = true;
    }
    *++shadow->at.top = frame;
}

/* Pops the top frame without ending its call. `operation` says whether that may yet go on. */
static struct frame leave_unfinished(struct shadow_stack *shadow, enum token_operation operation)
{
    shadow_reserve(shadow, 1);
    bool is_timed = shadow->stamps.open.count && stamps_before_pop(shadow, operation);
    struct frame frame = *shadow->at.top;
    if (!frame_is_function(&frame)) {
        shadow_pop(shadow);
        return frame;
    }
    shadow_write_operation(shadow, operation);
    if (shadow->timed) {
        if (frame.extent == CALL_WHOLE) {
            frame.extent = CALL_RESUMED;
            frame.earlier_stretches = 0;
        }
        frame.earlier_stretches += frame_stop_timer(shadow->at.top, shadow, shadow->at.clock);
        position_write_time(&shadow->at);
    }
    shadow->at.top--;
    if (is_timed)
        stamps_after_pop(shadow);
    return frame;
}

struct frame shadow_suspend(struct shadow_stack *shadow)
{
    return leave_unfinished(shadow, TOKEN_SUSPEND);
}

void shadow_inherit(struct shadow_stack *shadow, const struct shadow_stack *parent, uint64_t tick)
{
    shadow->recent_work.offset = shadow->at.offset = parent->at.offset + parent->stopped_for;
    shadow->at.clock = parent->at.clock;
    shadow_advance_to(shadow, tick);
    shadow->on_stack = parent->on_stack;
    for (const struct frame *above = parent->frames.items + 1; above <= parent->at.top; above++) {
        struct frame frame = *above;
        frame.extent = CALL_PARTIAL;
        shadow_resume(shadow, frame);
    }
}

void shadow_enter_handler(struct shadow_stack *shadow, target_addr frame, target_addr lowest)
{
    target_addr stack = event_stack_for(frame);
    shadow_resume(shadow, (struct frame){.tag = FRAME_BARRIER,
                                         .stack = (uint32_t)stack | 1,
                                         .signal_frame = stack,
                                         .alternate_stack = lowest ? event_stack_for(lowest) : 0});
}

void shadow_leave_handler(struct shadow_stack *shadow, target_addr frame)
{
    shadow_reserve(shadow, 0);
    for (const struct frame *barrier = shadow->at.top; barrier > shadow->frames.items; barrier--)
        if (!frame_is_function(barrier) && barrier->signal_frame == event_stack_for(frame)) {
            while (shadow->at.top >= barrier)
                shadow_pop(shadow);
            return;
        }
}

static void write_sums(struct shadow_stack *shadow)
{
    struct recording_writer *writer = shadow->replay->writer;
    shadow_flush_sites(shadow, false);
    stamps_write_note(shadow);
    shadow->replay->lost_events += shadow->lost_events;
    shadow->lost_events = shadow->tokens_written = 0;
    for (size_t i = 0; i < shadow->table.size; i++) {
        struct slot *slot = &shadow->table.slots[i];
        if (!slot->calls)
            continue;
        recording_add_tally(writer, &(struct tally_record){.thread = shadow->thread,
                                                           .arc = arc_of_token(slot->value),
                                                           .calls = slot->calls,
                                                           .min_ticks = UINT64_MAX});
        shadow->replay->calls += slot->calls;
        slot->calls = 0;
    }
    array_each(timing, &shadow->timings) {
        if (timing->min > timing->max && !timing->sums.self && !timing->sums.total)
            continue;
        recording_add_tally(writer,
                            &(struct tally_record){shadow->thread, timing->arc, 0,
                                                   timing->sums.self, timing->sums.total,
                                                   timing->min, timing->max, timing->durations});
        durations_free(&timing->durations);
        *timing = (struct timing){timing->arc, timing->depth, .min = UINT64_MAX};
    }
}

void shadow_write_if_due(struct shadow_stack *shadow)
{
    if (shadow->at.token - shadow->tokens.items < TOKENS_PER_BATCH &&
        !(shadow->timed && batch_is_old(shadow)))
        return;
    batch_write(shadow);
    if (shadow->tokens_written < MAX_TOKENS_PER_SUM)
        return;
    state_lock();
    write_sums(shadow);
    state_unlock();
}

static bool holds_no_address(const struct slot *slot)
{
    return slot->key >> 32 == KEY_TIMING || slot->key >> 32 == KEY_DEPTH;
}

void shadow_forget_addresses(struct shadow_stack *shadow)
{
    write_sums(shadow);
    shadow_flush_sites(shadow, true);
    table_filter(&shadow->table, holds_no_address);
    for (struct capture_listener *listener = shadow->listeners; listener; listener = listener->next)
        listener->forget_addresses(listener);
}

void shadow_checkpoint(struct shadow_stack *shadow)
{
    batch_write(shadow);
    write_sums(shadow);
    if (shadow->timed && !shadow_is_empty(shadow))
        recording_set_clock(shadow->replay->writer, shadow->thread,
                            shadow_clock_at(shadow, ticks_now()));
}

void shadow_finish(struct shadow_stack *shadow, uint64_t tick)
{
    shadow_reserve(shadow, 0);
    if (shadow->replay->keep_last_ns)
        batch_write(shadow); /* The time to keep counts back from the last call, not from now. */
    shadow_advance_to(shadow, tick);
    stamps_note_end(shadow, tick);
    while (!shadow_is_empty(shadow)) {
        shadow->batch.mark_words += frame_is_function(shadow->at.top);
        leave_unfinished(shadow, TOKEN_ABANDON);
    }
    shadow_checkpoint(shadow);
    recording_end_events(shadow->replay->writer, shadow->thread);

    while (shadow->listeners) {
        struct capture_listener *listener = shadow->listeners;
        shadow->listeners = listener->next;
        listener->finish(listener);
    }
    free(shadow->table.slots);
    free(shadow->sites.slots);
    array_free(&shadow->frames);
    array_free(&shadow->tokens);
    array_free(&shadow->ticks);
    array_free(&shadow->values);
    array_free(&shadow->batch.clocks);
    stamps_free(&shadow->stamps);
    kept_order_free(&shadow->kept);
    array_free(&shadow->timings);
    array_free(&shadow->depths);
    array_free(&shadow->paths);
    free(shadow);
}
