/* A thread's clock is its tick count less an offset, and whatever the profiler took is added to the
 * offset. Three units are in use. A `tick` is the counter's own. An `offset` or a `gap` is in
 * "fine" units, ticks << COST_SHIFT. A `clock` is in the recording's units, ticks >> UNIT_SHIFT.
 *
 * A gap here is the time between two of the thread's events. Only one that is longer than
 * `long_gap` is searched for a wait for a core. */
#include "launcher/replay/clock.h"

#include <sys/param.h>

#include "arch/ticks.h"
#include "base/clock.h"
#include "launcher/replay/shadow_stack_private.h"

/* From the units of a clock to fine ones. */
#define FINE_SHIFT (COST_SHIFT + UNIT_SHIFT)

/* How much of a thread's earlier work counts when a wait is shared out. */
#define RECENT_NS (200 * NS_PER_US)

/* A nanosecond in ticks << COST_SHIFT. */
static double fine_per_ns(const struct shadow_stack *shadow)
{
    return replay_ticks_per_ns(shadow->replay) * (1 << COST_SHIFT);
}

void shadow_follow_core_waits(struct shadow_stack *shadow, struct core_wait_source source)
{
    shadow->core_waits = source;
    shadow->long_gap = (int64_t)((double)source.shortest_ns * fine_per_ns(shadow));
}

/* How far `tick` is ahead of a clock with this offset, in ticks << COST_SHIFT. */
static uint64_t gap_to(uint64_t clock, uint64_t offset, uint64_t tick)
{
    return (uint64_t)MAX((int64_t)((tick << COST_SHIFT) - offset - (clock << FINE_SHIFT)), 0);
}

struct core_wait {
    uint64_t ns, for_launcher_ns;
};

static struct core_wait take_core_wait(struct shadow_stack *shadow, uint64_t gap,
                                       bool gaps_are_rare)
{
    const struct core_wait_source *source = &shadow->core_waits;
    struct core_wait wait = {0};
    if (source->take)
        wait.ns = source->take(source->context, (uint64_t)((double)gap / fine_per_ns(shadow)),
                               gaps_are_rare, &wait.for_launcher_ns);
    return wait;
}

/* Adds what the thread has done since the last call, and fades what lies further back. */
static void note_work(struct recent_work *work, uint64_t clock, uint64_t offset, double span)
{
    double program = (double)MAX((int64_t)((clock - work->clock) << FINE_SHIFT), 0);
    double probes = (double)MAX((int64_t)(offset - work->offset), 0);
    double fade = MIN(span / MAX(work->program + work->probes, 1), 1);
    *work = (struct recent_work){MAX(clock, work->clock), offset, work->program * fade + program,
                                 work->probes * fade + probes, work->all_probes + probes};
}

/* Whether the thread has lately spent more time in probes than in its own code. A long gap is then
 * unlikely to be the program's work. */
static bool calls_densely(const struct shadow_stack *shadow)
{
    const struct recent_work *work = &shadow->recent_work;
    return work->probes > MAX(work->program, (double)shadow->long_gap);
}

/* The part of a gap in which the thread waited for a core because of the profiler.
 *
 * A wait for the launcher counts in full. A wait for other threads grows both with the CPU time
 * that this thread uses and with what they use. Without probes each of the two would shrink to the
 * program's share of the work, so the square of that share is kept. The other threads are taken to
 * have the same share as this one. */
static uint64_t profilers_core_wait(struct shadow_stack *shadow, uint64_t clock, uint64_t offset,
                                    uint64_t gap)
{
    struct recent_work *work = &shadow->recent_work;
    double per_ns = fine_per_ns(shadow);
    note_work(work, clock, offset, RECENT_NS * per_ns);
    struct core_wait wait = take_core_wait(shadow, gap, calls_densely(shadow));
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
    uint64_t stopped_for = shadow->stopped_for;
    shadow->stopped_for = 0;
    shadow->resumed_at = UINT64_MAX;
    return stopped_for;
}

/* From a probe among dense calls, the next event is nanoseconds away. So the gap after a stop there
 * is the thread's wait for a core, and the time that the core took to wake up. */
static uint64_t time_to_resume(struct shadow_stack *shadow, uint64_t gap)
{
    uint64_t wait_ns = (int64_t)gap > shadow->long_gap ? take_core_wait(shadow, gap, true).ns : 0;
    uint64_t taken =
        MIN(gap, (uint64_t)((double)wait_ns * fine_per_ns(shadow)) + (uint64_t)shadow->long_gap);
    shadow->recent_work.offset += taken; /* It is no work of the probes. */
    return taken;
}

uint64_t shadow_delays_before(struct shadow_stack *shadow, uint64_t clock, uint64_t offset,
                              uint64_t tick)
{
    uint64_t stopped_for = take_stops(shadow, tick),
             gap = gap_to(clock, offset + stopped_for, tick);
    uint64_t wait = 0;
    if (stopped_for && shadow->resumed_in_probe)
        wait = time_to_resume(shadow, gap);
    else if ((int64_t)gap > shadow->long_gap)
        wait = profilers_core_wait(shadow, clock, offset + stopped_for, gap);
    /* The wait after a stop can be counted from before the stop's end, and then does not fit into
     * its gap. The rest must not be taken off the next long call. */
    if (stopped_for && !calls_densely(shadow))
        take_core_wait(shadow, INT64_MAX, true);
    /* The recording gets both ends of the gap, so that it can turn this clock into real time. */
    uint64_t clock_after = clock + ((gap - wait) >> FINE_SHIFT);
    batch_pair_clocks(shadow, clock, offset);
    batch_pair_clocks(shadow, clock_after, (tick << COST_SHIFT) - (clock_after << FINE_SHIFT));
    return stopped_for + wait;
}

uint64_t shadow_clock_at(const struct shadow_stack *shadow, uint64_t tick)
{
    uint64_t offset = shadow->at.offset + (tick < shadow->resumed_at ? 0 : shadow->stopped_for);
    return shadow->at.clock + (gap_to(shadow->at.clock, offset, tick) >> FINE_SHIFT);
}

struct thread_times shadow_times(const struct shadow_stack *shadow)
{
    double per_ns = fine_per_ns(shadow);
    return (struct thread_times){
        (uint64_t)((double)(shadow_clock_at(shadow, ticks_now()) << FINE_SHIFT) / per_ns),
        (uint64_t)(shadow->recent_work.all_probes / per_ns)};
}

void shadow_advance_to(struct shadow_stack *shadow, uint64_t tick)
{
    shadow->at.clock = shadow_clock_at(shadow, tick);
}

/* A wait for a core goes with the gap that holds it, and must not be found in a later one. */
static void drop_core_waits(struct shadow_stack *shadow, uint64_t gap)
{
    if ((int64_t)gap > shadow->long_gap)
        take_core_wait(shadow, gap, false);
}

void shadow_skip_to(struct shadow_stack *shadow, uint64_t tick)
{
    if (!shadow->timed)
        return;
    uint64_t gap = gap_to(shadow->at.clock, shadow->at.offset + take_stops(shadow, tick), tick);
    /* Waits before the last stop are settled. */
    drop_core_waits(shadow, MIN(gap, gap_to(0, shadow->last_resumed_at << COST_SHIFT, tick)));
    shadow->at.offset = (tick << COST_SHIFT) - (shadow->at.clock << FINE_SHIFT);
}

void shadow_deduct(struct shadow_stack *shadow, uint64_t ticks)
{
    shadow->at.offset += ticks << COST_SHIFT;
    shadow->recent_work.offset += ticks << COST_SHIFT;
}

static void add_stop(struct shadow_stack *shadow, uint64_t from)
{
    shadow->last_resumed_at = ticks_now();
    shadow->resumed_at = MIN(shadow->resumed_at, shadow->last_resumed_at);
    uint64_t stopped_for = (shadow->last_resumed_at - from) << COST_SHIFT;
    shadow->stopped_for += stopped_for;
    shadow->recent_work.offset += stopped_for; /* It is no work of the probes. */
}

/* A stop that ends a gap could hardly hit the few nanoseconds of the next probe, had the gap been
 * the program's work. The thread was already there, and lost its core to an interrupt, to another
 * thread or to a hypervisor. */
void shadow_deduct_stop(struct shadow_stack *shadow, uint64_t stopped_at, uint64_t in_probe_ns)
{
    uint64_t offset = shadow->at.offset + shadow->stopped_for;
    uint64_t gap = gap_to(shadow->at.clock, offset, stopped_at);
    uint64_t wait = profilers_core_wait(shadow, shadow->at.clock, offset, gap);
    uint64_t most = (uint64_t)((double)in_probe_ns * fine_per_ns(shadow));
    uint64_t in_probe = calls_densely(shadow) ? MIN(gap - wait, most) : 0;
    shadow->recent_work.offset += in_probe; /* It is no work of the probes either. */
    shadow->stopped_for += wait + in_probe;
    shadow->resumed_in_probe = most && calls_densely(shadow);
    add_stop(shadow, stopped_at);
}

void shadow_keep_stop(struct shadow_stack *shadow, uint64_t ns)
{
    uint64_t kept = MIN((uint64_t)((double)ns * fine_per_ns(shadow)), shadow->stopped_for);
    shadow->stopped_for -= kept;
    shadow->recent_work.offset -= kept;
}

void shadow_prolong_stop(struct shadow_stack *shadow)
{
    add_stop(shadow, shadow->last_resumed_at);
}

/* The index that the table has for `number`. If it has none, it gets `next`. */
static uint32_t index_for(struct shadow_stack *shadow, enum key_kind kind, uint32_t number,
                          size_t next)
{
    struct slot fresh = {key_of(kind, 0), number, .value = (uint32_t)next};
    const struct slot *slot = table_find(&shadow->table, fresh.key, number);
    return (slot ? slot : table_add(&shadow->table, fresh))->value;
}

uint32_t shadow_timing(struct shadow_stack *shadow, uint32_t token)
{
    if (!shadow->timed && !shadow->replay->stamped)
        return 0;
    uint32_t arc = arc_of_token(token);
    uint32_t timing = index_for(shadow, KEY_TIMING, arc, shadow->timings.count);
    if (timing < shadow->timings.count)
        return timing;
    uint32_t callee = shadow->replay->arc_callees.items[arc];
    uint32_t depth = index_for(shadow, KEY_DEPTH, callee, shadow->depths.count);
    if (depth == shadow->depths.count)
        array_push(&shadow->depths, 0);
    array_push(&shadow->timings, (struct timing){arc, depth, .min = UINT64_MAX});
    return timing;
}
