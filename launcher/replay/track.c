/* A track's life, its stack and its output. */
#include "launcher/replay/track.h"

#include <sys/param.h>

#include "arch/ticks.h"
#include "base/memory.h"
#include "launcher/features/heap/requests.h"

#define TOKENS_PER_BATCH 65536
#define MAX_TIME_SIZE 10

static size_t depth_of(const struct track *track)
{
    return (size_t)(track->at.top - track->frames.items);
}

/* The counts lag while `at` moves. */
static void update_counts(struct track *track)
{
    track->frames.count = depth_of(track) + 1;
    track->tokens.count = (size_t)(track->at.token - track->tokens.items);
    track->ticks.count = (size_t)(track->at.ticks - track->ticks.items);
}

static void reserve_from_counts(struct track *track, size_t events)
{
    size_t steps = 2 * events + track->frames.count + 1;
    array_reserve(&track->frames, events + 1);
    array_reserve(&track->tokens, events + 2 + (steps + track->at.returns) / TOKEN_MAX_RETURNS);
    array_reserve(&track->ticks, track->timed ? steps * MAX_TIME_SIZE : 0);
    track->at.top = array_last(&track->frames);
    track->at.token = track->tokens.items + track->tokens.count;
    track->at.ticks = track->ticks.items + track->ticks.count;
}

void track_reserve(struct track *track, size_t events)
{
    update_counts(track);
    reserve_from_counts(track, events);
}

struct track *track_create(struct replay *replay, struct space *space, uint32_t thread_record,
                           target_addr stack)
{
    struct track *track = NEW(struct track);
    track->replay = replay;
    track->space = space;
    track->thread = thread_record;
    track->timed = replay->timed;
    track->on_stack = stack - EVENT_STACK_BIAS;
    track->recent_work.offset = track->at.offset = replay->first_tick << COST_SHIFT;
    track->long_gap = INT64_MAX;
    track->resumed_at = UINT64_MAX;
    table_init(&track->table);
    array_push(&track->frames, (struct frame){.tag = FRAME_BARRIER, .stack = 1});
    reserve_from_counts(track, 0);
    return track;
}

void track_settle_returns(struct track *track)
{
    for (; track->at.returns > TOKEN_MAX_RETURNS; track->at.returns -= TOKEN_MAX_RETURNS)
        *track->at.token++ = TOKEN_NOTHING << TOKEN_SHIFT | TOKEN_MAX_RETURNS;
}

/* Writes a token that is not a call. */
static void write_operation(struct track *track, enum token_operation operation)
{
    track_reserve(track, 1);
    track_settle_returns(track);
    position_write_token(&track->at, (uint32_t)operation << TOKEN_SHIFT);
}

void track_mark_log(struct track *track, uint32_t log)
{
    write_operation(track, TOKEN_LOG);
    *track->at.token++ = log;
}

/* Pending returns go too, since their times are in the batch. */
static void write_batch(struct track *track)
{
    if (track->at.returns)
        write_operation(track, TOKEN_NOTHING);
    update_counts(track);
    if (!track->tokens.count)
        return;
    recording_add_events(track->replay->modules->writer,
                         &(struct events_record){track->thread, track->tokens.items,
                                                 track->tokens.count, track->ticks.items,
                                                 track->ticks.count});
    track->at.token = track->tokens.items;
    track->at.ticks = track->ticks.items;
}

void track_write_if_due(struct track *track)
{
    if (track->at.token - track->tokens.items >= TOKENS_PER_BATCH)
        write_batch(track);
}

void track_pop(struct track *track)
{
    if (frame_is_function(track->at.top)) {
        position_return(&track->at, track, track->timed);
    } else {
        track->at.top--;
        track->at.top->in_callees += track->at.top[1].in_callees;
    }
}

void track_pop_through(struct track *track, uint32_t stack)
{
    while (!track_is_empty(track) && stack_distance(track->at.top->stack, stack) <= 0)
        track_pop(track);
}

static uint32_t *depth_counter(struct track *track, const struct frame *frame)
{
    return &track->depths.items[track->timings.items[frame->timing].depth];
}

void track_resume(struct track *track, struct frame frame)
{
    track_reserve(track, 1);
    frame.token &= ~TOKEN_HAS_NODE;
    if (frame_is_function(&frame)) {
        write_operation(track, TOKEN_RESUME);
        position_write_token(&track->at, frame.token);
        if (track->timed) {
            frame.timing = track_timing(track, frame.token);
            frame.started = track->at.clock - frame.started;
            ++*depth_counter(track, &frame);
            position_write_time(&track->at);
        }
    } else if (frame.started) {
        track->alternate_stacks = true;
    }
    *++track->at.top = frame;
}

struct frame track_suspend(struct track *track)
{
    struct frame frame = *track->at.top;
    if (frame_is_function(&frame)) {
        write_operation(track, TOKEN_SUSPEND);
        if (track->timed) {
            frame.started = track->at.clock - frame.started;
            --*depth_counter(track, &frame);
            position_write_time(&track->at);
        }
    }
    track->at.top--;
    return frame;
}

void track_inherit(struct track *track, const struct track *parent, uint64_t tick)
{
    track->recent_work.offset = track->at.offset = parent->at.offset + parent->stood;
    track->at.clock = parent->at.clock;
    track_advance_to(track, tick);
    track->on_stack = parent->on_stack;
    for (const struct frame *above = parent->frames.items + 1; above <= parent->at.top; above++) {
        struct frame frame = *above;
        frame.in_callees = 0;
        frame.partial = true;
        if (frame_is_function(&frame))
            frame.started = 0;
        track_resume(track, frame);
    }
}

void track_enter_handler(struct track *track, target_addr frame, target_addr lowest)
{
    target_addr stack = frame - EVENT_STACK_BIAS;
    track_resume(track, (struct frame){.tag = FRAME_BARRIER,
                                       .stack = (uint32_t)stack | 1,
                                       .site = stack,
                                       .started = lowest ? lowest - EVENT_STACK_BIAS : 0});
}

void track_leave_handler(struct track *track, target_addr frame)
{
    track_reserve(track, 0);
    for (const struct frame *barrier = track->at.top; barrier > track->frames.items; barrier--)
        if (!frame_is_function(barrier) && barrier->site == frame - EVENT_STACK_BIAS) {
            while (track->at.top >= barrier)
                track_pop(track);
            return;
        }
}

static void write_sums(struct track *track)
{
    struct recording_writer *writer = track->replay->modules->writer;
    for (size_t i = 0; i < track->table.size; i++) {
        struct slot *slot = &track->table.slots[i];
        if (!slot->calls)
            continue;
        recording_add_tally(writer, &(struct tally_record){.thread = track->thread,
                                                           .arc = arc_of_token(slot->value),
                                                           .calls = slot->calls,
                                                           .min_ticks = UINT64_MAX});
        track->replay->calls += slot->calls;
        slot->calls = 0;
    }
    array_each(timing, &track->timings) {
        if (timing->min > timing->max && !timing->self && !timing->total)
            continue;
        recording_add_tally(writer,
                            &(struct tally_record){track->thread, timing->arc, 0, timing->self,
                                                   timing->total, timing->min, timing->max});
        *timing = (struct timing){timing->arc, timing->depth, .min = UINT64_MAX};
    }
}

static bool holds_no_address(const struct slot *slot)
{
    return slot->key >> 32 == KEY_TIMING || slot->key >> 32 == KEY_DEPTH;
}

void track_forget_addresses(struct track *track)
{
    write_sums(track);
    table_filter(&track->table, holds_no_address);
}

void track_checkpoint(struct track *track)
{
    write_batch(track);
    write_sums(track);
    if (track->timed && !track_is_empty(track))
        recording_set_clock(track->replay->modules->writer, track->thread,
                            track_clock_at(track, ticks_now()));
}

void track_cut_short(struct track *track)
{
    for (struct frame *frame = track->at.top; frame > track->frames.items; frame--)
        frame->partial = true;
}

void track_finish(struct track *track, uint64_t tick)
{
    track_reserve(track, 0);
    track_advance_to(track, tick);
    while (!track_is_empty(track))
        track_pop(track);
    track_checkpoint(track);

    requests_finish(track);
    free(track->table.slots);
    array_free(&track->frames);
    array_free(&track->tokens);
    array_free(&track->ticks);
    array_free(&track->timings);
    array_free(&track->depths);
    free(track);
}
