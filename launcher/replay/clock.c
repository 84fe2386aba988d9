/* A shadow stack's clock under --times. It shows the thread's ticks, less those that the profiler
 * took. */
#include <sys/param.h>
#include <unistd.h>

#include "arch/ticks.h"
#include "launcher/replay/shadow_stack_private.h"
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

void shadow_follow_thread(struct shadow_stack *shadow, struct thread *thread)
{
    shadow->owner = thread;
    shadow->long_gap = (int64_t)(DELAYS_SHORTEST_CORE_WAIT_NS * ticks_per_ns(shadow->replay))
                       << COST_SHIFT;
}

/* How far `tick` is ahead of a clock with this offset, in ticks << COST_SHIFT. */
static uint64_t gap_to(uint64_t clock, uint64_t offset, uint64_t tick)
{
    return (uint64_t)MAX((int64_t)((tick << COST_SHIFT) - offset - (clock << FINE_SHIFT)), 0);
}

static struct core_wait take_core_wait(struct shadow_stack *shadow, uint64_t gap,
                                       double fine_per_ns, bool gaps_are_rare)
{
    return delays_take_core_wait(shadow->owner, &shadow->replay->launcher,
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

/* A wait for the launcher is no time of the program. Of a wait for other threads, the program has a
 * share for two reasons: the wait grows with the CPU time that this thread uses, and with what the
 * others use. Their probes are taken to have as large a part in that as this thread's. */
static uint64_t profilers_core_wait(struct shadow_stack *shadow, uint64_t clock, uint64_t offset,
                                    uint64_t gap)
{
    struct recent_work *work = &shadow->recent_work;
    double per_ns = ticks_per_ns(shadow->replay) * (1 << COST_SHIFT);
    note_work(work, clock, offset, RECENT_NS * per_ns);
    struct core_wait wait = take_core_wait(shadow, gap, per_ns, work->probes > work->program);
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
static uint64_t take_stops(struct shadow_stack *shadow, uint64_t tick)
{
    if (tick < shadow->resumed_at)
        return 0;
    uint64_t stood = shadow->stood;
    shadow->stood = 0;
    shadow->resumed_at = UINT64_MAX;
    return stood;
}

uint64_t shadow_delays_before(struct shadow_stack *shadow, uint64_t clock, uint64_t offset,
                              uint64_t tick)
{
    uint64_t stood = take_stops(shadow, tick), gap = gap_to(clock, offset + stood, tick);
    if ((int64_t)gap <= shadow->long_gap)
        return stood;
    return stood + profilers_core_wait(shadow, clock, offset + stood, gap);
}

uint64_t shadow_clock_at(const struct shadow_stack *shadow, uint64_t tick)
{
    uint64_t offset = shadow->at.offset + (tick < shadow->resumed_at ? 0 : shadow->stood);
    return shadow->at.clock + (gap_to(shadow->at.clock, offset, tick) >> FINE_SHIFT);
}

void shadow_advance_to(struct shadow_stack *shadow, uint64_t tick)
{
    shadow->at.clock = shadow_clock_at(shadow, tick);
}

/* A wait for a core goes with the gap that holds it, and must not be found in a later one. */
static void drop_core_waits(struct shadow_stack *shadow, uint64_t gap)
{
    if ((int64_t)gap > shadow->long_gap)
        take_core_wait(shadow, gap, ticks_per_ns(shadow->replay) * (1 << COST_SHIFT), false);
}

void shadow_skip_to(struct shadow_stack *shadow, uint64_t tick)
{
    uint64_t gap = gap_to(shadow->at.clock, shadow->at.offset + take_stops(shadow, tick), tick);
    /* Waits before the last stop are settled. */
    drop_core_waits(shadow, MIN(gap, gap_to(0, shadow->last_resumed_at << COST_SHIFT, tick)));
    shadow->at.offset = (tick << COST_SHIFT) - (shadow->at.clock << FINE_SHIFT);
}

void shadow_deduct(struct shadow_stack *shadow, uint64_t ticks)
{
    drop_core_waits(shadow, ticks << COST_SHIFT);
    shadow->at.offset += ticks << COST_SHIFT;
}

static void add_stop(struct shadow_stack *shadow, uint64_t from)
{
    shadow->last_resumed_at = ticks_now();
    shadow->resumed_at = MIN(shadow->resumed_at, shadow->last_resumed_at);
    uint64_t stood = (shadow->last_resumed_at - from) << COST_SHIFT;
    shadow->stood += stood;
    shadow->recent_work.offset += stood; /* It is no work of the probes. */
}

void shadow_deduct_stop(struct shadow_stack *shadow, uint64_t stopped_at)
{
    uint64_t offset = shadow->at.offset + shadow->stood;
    uint64_t wait = profilers_core_wait(shadow, shadow->at.clock, offset,
                                        gap_to(shadow->at.clock, offset, stopped_at));
    delays_forget_core_waits(shadow->owner);

    shadow->stood += wait;
    add_stop(shadow, stopped_at);
}

void shadow_prolong_stop(struct shadow_stack *shadow)
{
    add_stop(shadow, shadow->last_resumed_at);
}
