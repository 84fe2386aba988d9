/* A track's clock under --times. It shows the thread's ticks, less those that the profiler took. */
#include <sys/param.h>
#include <unistd.h>

#include "arch/ticks.h"
#include "launcher/replay/track.h"
#include "launcher/target/thread.h"

#define FINE_SHIFT (COST_SHIFT + UNIT_SHIFT)

/* How much of a thread's earlier work counts when a wait is shared out. */
#define RECENT_NS (200 * NS_PER_US)

void replay_start_clock(struct replay *replay)
{
    replay->launcher = activity_of(getpid(), getpid());
    replay->first_ns = clock_now_ns();
    replay->first_tick = ticks_now();
}

static double ticks_per_ns(const struct replay *replay)
{
    return (double)(ticks_now() - replay->first_tick) / (double)(clock_now_ns() - replay->first_ns);
}

uint64_t replay_tick_at(const struct replay *replay, uint64_t ns)
{
    double rate = ticks_per_ns(replay);
    return ticks_now() - (uint64_t)((double)(clock_now_ns() - ns) * rate);
}

void track_follow_thread(struct track *track, struct thread *thread)
{
    track->owner = thread;
    track->long_gap = (int64_t)(DELAYS_SHORTEST_CORE_WAIT_NS * ticks_per_ns(track->replay))
                      << COST_SHIFT;
}

/* How far `tick` is ahead of a clock with this offset, in ticks << COST_SHIFT. */
static uint64_t gap_to(uint64_t clock, uint64_t offset, uint64_t tick)
{
    return (uint64_t)MAX((int64_t)((tick << COST_SHIFT) - offset - (clock << FINE_SHIFT)), 0);
}

static struct core_wait take_core_wait(struct track *track, uint64_t gap, double fine_per_ns,
                                       bool gaps_are_rare)
{
    return delays_take_core_wait(track->owner, &track->replay->launcher,
                                 (uint64_t)((double)gap / fine_per_ns), gaps_are_rare);
}

/* Adds what the thread has done since the last call, and fades what lies further back. */
static void note_work(struct recent_work *work, uint64_t clock, uint64_t offset, double span)
{
    double program = (double)MAX((int64_t)((clock - work->clock) << FINE_SHIFT), 0);
    double probes = (double)MAX((int64_t)(offset - work->offset), 0);
    double fade = MIN(span / MAX(work->program + work->probes, 1), 1);
    *work = (struct recent_work){MAX(clock, work->clock), offset, work->program * fade + program,
                                 work->probes * fade + probes};
}

static bool calls_densely(const struct track *track)
{
    const struct recent_work *work = &track->recent_work;
    return work->probes > MAX(work->program, (double)track->long_gap);
}

/* A wait for the launcher is no time of the program. Of a wait for other threads, the program has a
 * share for two reasons: the wait grows with the CPU time that this thread uses, and with what the
 * others use. Their probes are taken to have as large a part in that as this thread's. */
static uint64_t profilers_core_wait(struct track *track, uint64_t clock, uint64_t offset,
                                    uint64_t gap)
{
    struct recent_work *work = &track->recent_work;
    double per_ns = ticks_per_ns(track->replay) * (1 << COST_SHIFT);
    note_work(work, clock, offset, RECENT_NS * per_ns);
    struct core_wait wait = take_core_wait(track, gap, per_ns, calls_densely(track));
    if (!wait.ns)
        return 0;
    double waited = MIN((double)wait.ns * per_ns, (double)gap);
    double program = work->program + (double)gap - waited;
    double share = program / MAX(program + work->probes, 1);
    double kept = share * share * (double)(wait.ns - wait.for_launcher_ns) * per_ns;
    uint64_t taken = (uint64_t)MAX(waited - kept, 0);
    /* The wait is work of neither kind. */
    work->clock += (uint64_t)kept >> FINE_SHIFT;
    work->offset += taken;
    return taken;
}

/* A thread that is stopped in a probe may have read the counter already. Its event comes after the
 * stop, with a tick from before it. So stops are taken off only when a later tick is seen. */
static uint64_t take_stops(struct track *track, uint64_t tick)
{
    if (tick < track->resumed_at)
        return 0;
    uint64_t stood = track->stood;
    track->stood = 0;
    track->resumed_at = UINT64_MAX;
    return stood;
}

uint64_t track_delays_before(struct track *track, uint64_t clock, uint64_t offset, uint64_t tick)
{
    uint64_t stood = take_stops(track, tick), gap = gap_to(clock, offset + stood, tick);
    uint64_t wait =
        (int64_t)gap > track->long_gap ? profilers_core_wait(track, clock, offset + stood, gap) : 0;
    /* The wait after a stop can be counted from before the stop's end, and then does not fit into
     * its gap. The rest must not be taken off the next long call. */
    if (stood && !calls_densely(track))
        take_core_wait(track, INT64_MAX, ticks_per_ns(track->replay) * (1 << COST_SHIFT), true);
    return stood + wait;
}

uint64_t track_clock_at(const struct track *track, uint64_t tick)
{
    uint64_t offset = track->at.offset + (tick < track->resumed_at ? 0 : track->stood);
    return track->at.clock + (gap_to(track->at.clock, offset, tick) >> FINE_SHIFT);
}

void track_advance_to(struct track *track, uint64_t tick)
{
    track->at.clock = track_clock_at(track, tick);
}

/* A wait for a core goes with the gap that holds it, and must not be found in a later one. */
static void drop_core_waits(struct track *track, uint64_t gap)
{
    if ((int64_t)gap > track->long_gap)
        take_core_wait(track, gap, ticks_per_ns(track->replay) * (1 << COST_SHIFT), false);
}

void track_skip_to(struct track *track, uint64_t tick)
{
    uint64_t gap = gap_to(track->at.clock, track->at.offset + take_stops(track, tick), tick);
    /* Waits before the last stop are settled. */
    drop_core_waits(track, MIN(gap, gap_to(0, track->last_resumed_at << COST_SHIFT, tick)));
    track->at.offset = (tick << COST_SHIFT) - (track->at.clock << FINE_SHIFT);
}

void track_deduct(struct track *track, uint64_t ticks)
{
    delays_spun_until_now(track->owner);
    track->at.offset += ticks << COST_SHIFT;
    track->recent_work.offset += ticks << COST_SHIFT;
}

static void add_stop(struct track *track, uint64_t from)
{
    track->last_resumed_at = ticks_now();
    track->resumed_at = MIN(track->resumed_at, track->last_resumed_at);
    uint64_t stood = (track->last_resumed_at - from) << COST_SHIFT;
    track->stood += stood;
    track->recent_work.offset += stood; /* It is no work of the probes. */
}

void track_deduct_stop(struct track *track, uint64_t stopped_at)
{
    uint64_t offset = track->at.offset + track->stood;
    uint64_t wait = profilers_core_wait(track, track->at.clock, offset,
                                        gap_to(track->at.clock, offset, stopped_at));
    delays_forget_core_waits(track->owner);

    track->stood += wait;
    add_stop(track, stopped_at);
}

void track_prolong_stop(struct track *track)
{
    add_stop(track, track->last_resumed_at);
}
