#include "launcher/replay/replay.h"

#include "arch/calibrate.h"
#include "arch/ticks.h"
#include "base/clock.h"
#include "launcher/replay/shadow_stack_private.h"

/* Reading the clocks takes far less than this, unless the launcher loses its core in between. */
#define MAX_READING_NS NS_PER_US
#define MAX_READINGS 4

struct arc {
    struct arc_record record;
    uint32_t number;
    UT_hash_handle hh;
};

struct replay replay_create(struct modules *modules, struct recording_writer *writer)
{
    bool timed = modules->scope->timed;
    return (struct replay){.modules = modules,
                           .writer = writer,
                           .timed = timed,
                           .stamped = modules->scope->slow.count,
                           .probe_cost = timed ? calibrate_probe_cost(COST_SHIFT) : 0};
}

void replay_keep_last(struct replay *replay, uint64_t ns)
{
    replay->keep_last_ns = ns;
    if (ns)
        recording_keep_last(replay->writer, ns);
}

void replay_start_clock(struct replay *replay, struct run_record *run)
{
    run->timed = replay->timed;
    run->stamped = replay->stamped;
    run->tick_hz = replay->stamped ? NS_PER_S : 0; /* Stamps are turned into nanoseconds at once. */
    run->keep_last_ns = replay->keep_last_ns;
    run->whole_from_ns = replay_keeps_part(replay) ? UINT64_MAX : 0;
    for (unsigned i = 0; i < MAX_READINGS; i++) {
        struct timespec now;
        replay->first_ns = clock_now_ns();
        replay->first_tick = replay->timed || replay->stamped ? ticks_now() : 0;
        clock_gettime(CLOCK_REALTIME, &now);
        run->started_unix_ns = clock_ns_of(now);
        if (replay_now_ns(replay) <= MAX_READING_NS)
            break;
    }
}

double replay_ticks_per_ns(const struct replay *replay)
{
    return (double)(ticks_now() - replay->first_tick) / (double)(clock_now_ns() - replay->first_ns);
}

uint64_t replay_tick_at(const struct replay *replay, uint64_t ns)
{
    double rate = replay_ticks_per_ns(replay);
    return ticks_now() - (uint64_t)((double)(clock_now_ns() - ns) * rate);
}

uint32_t replay_intern_arc(struct replay *replay, const struct arc_record *record)
{
    struct arc *arc;
    HASH_FIND(hh, replay->arcs, record, sizeof *record, arc);
    if (arc)
        return arc->number;
    if (replay->arc_callees.count == TOKEN_MAX_ARCS)
        return NO_INDEX;
    arc = NEW(struct arc);
    memcpy(&arc->record, record, sizeof *record);
    arc->number = recording_add_arc(replay->writer, record);
    array_push(&replay->arc_callees, record->callee);
    HASH_ADD(hh, replay->arcs, record, sizeof *record, arc);
    return arc->number;
}

void replay_describe_run(const struct replay *replay, struct run_record *run)
{
    run->lost_events = replay->lost_events;
    if (!replay->timed)
        return;
    double ticks_per_ns = (double)(ticks_now() - replay->first_tick) / (double)run->wall_ns;
    run->tick_hz = (uint64_t)(ticks_per_ns * NS_PER_S) >> UNIT_SHIFT;
    run->probe_cost_ps = (uint64_t)((double)replay->probe_cost * 1000 / ticks_per_ns) >> COST_SHIFT;
}

void replay_free(struct replay *replay)
{
    HASH_RELEASE(replay->arcs, free);
    array_free(&replay->arc_callees);
    array_free(&replay->slow_spans);
}

struct replay_space *replay_space_create(const struct code_map *code)
{
    struct replay_space *space = NEW(struct replay_space);
    *space = (struct replay_space){.code = code, .fibers = fibers_create()};
    return space;
}

struct replay_space *replay_space_copy(const struct replay_space *parent,
                                       const struct code_map *code)
{
    struct replay_space *space = NEW(struct replay_space);
    *space = (struct replay_space){.code = code, .fibers = fibers_copy(parent->fibers)};
    return space;
}

void replay_space_free(struct replay_space *space)
{
    fibers_free(space->fibers);
    array_free(&space->discounts);
    free(space);
}
