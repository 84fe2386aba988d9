#include "launcher/drain/thread_clock.h"

#include <sys/param.h>

#include "arch/ticks.h"
#include "launcher/drain/drain.h"
#include "launcher/host/state_lock.h"
#include "launcher/replay/clock.h"
#include "launcher/replay/stamps.h"

/* Far longer than the stop for a sample, which should not have to drain the ring. */
#define SHORTEST_STALL_NS (500 * NS_PER_US)

/* The time in probes is an estimate, and may be too high by this share. */
#define PROBE_ERROR_SHARE 8

bool thread_has_clock(const struct thread_events *events)
{
    return events->drain->replay->timed && events->shadow;
}

bool thread_clock_is_busy(const struct thread_events *events)
{
    return thread_has_clock(events) && crowding_is_busy(&events->crowding);
}

static uint64_t take_core_wait(void *context, uint64_t gap_ns, bool gaps_are_rare,
                               uint64_t *for_launcher_ns)
{
    struct thread_events *events = context;
    state_lock();
    struct core_wait wait =
        delays_take_core_wait(events->thread, &events->drain->launcher, gap_ns, gaps_are_rare);
    /* While a rival is held, the launcher only uses the core that the rival would have had. */
    *for_launcher_ns = throttle_holds_rival(&events->drain->throttle) ? 0 : wait.for_launcher_ns;
    state_unlock();
    return wait.ns;
}

void thread_clock_start(struct thread_events *events)
{
    if (thread_has_clock(events))
        shadow_follow_core_waits(
            events->shadow,
            (struct core_wait_source){take_core_wait, events, DELAYS_SHORTEST_CORE_WAIT_NS});
}

void thread_clock_at_stop(struct thread_events *events)
{
    const struct replay *replay = events->drain->replay;
    const struct delays *delays = &events->thread->delays;
    if (replay->timed) {
        events->stopped_at = replay_tick_at(replay, delays->stopped_ns - delays->stop_cost_ns);
        crowding_note_sleep(&events->crowding, delays->slept_ns);
    } else if (replay->stamped) {
        events->stopped_at = replay_tick_at(replay, delays->stopped_ns ?: clock_now_ns());
    }
    events->in_probe_ns = 0;
    events->in_program = false;
    events->stalled_ns = replay->stamped ? delays->stopped_ns : 0;
    events->waits_since = replay->stamped && events->ring ? ring_take_wait_start(events->ring) : 0;
}

void thread_clock_in_probe(struct thread_events *events)
{
    events->in_probe_ns = events->thread->delays.awake_ns;
}

void thread_clock_in_program(struct thread_events *events)
{
    events->in_program = true;
}

void thread_clock_at_request(struct thread_events *events)
{
    events->stopped_at = ring_request_tick(events->ring) ?: events->stopped_at;
}

void thread_clock_before_answer(struct thread_events *events)
{
    uint64_t asked = ring_request_tick(events->ring);
    if (!thread_has_clock(events) || !asked)
        return;
    delays_spun_until_now(events->thread);
    shadow_deduct(events->shadow, ticks_now() - asked);
}

/* A stop in a system call may have cost nothing, since the thread was waiting anyway. */
static void note_stall(struct thread_events *events)
{
    uint64_t since_ns = events->stalled_ns, waits_since = events->waits_since;
    events->stalled_ns = events->waits_since = 0;
    bool is_long = since_ns && clock_now_ns() - since_ns >= SHORTEST_STALL_NS &&
                   registers_syscall(thread_registers(events->thread)) < 0;
    if (!events->shadow || (!is_long && !waits_since))
        return;
    drain_thread(events);
    stamps_note_stall(events->shadow, ticks_now() - (waits_since ?: events->stopped_at));
}

/* The program's own work in the run that has just ended. Its clock also has the waits that were
 * kept, and its CPU time also has the cost of its stops, so each is a bound. */
static uint64_t work_of_run(const struct thread_events *events)
{
    const struct delays *delays = &events->thread->delays;
    struct thread_times now = shadow_times(events->shadow), before = events->resumed;
    int64_t by_clock_ns = (int64_t)(now.clock_ns - before.clock_ns - delays->slept_ns);
    uint64_t probes_ns = MIN(now.probes_ns - before.probes_ns, delays->ran_ns);
    int64_t by_cpu_ns = (int64_t)(delays->ran_ns - probes_ns + probes_ns / PROBE_ERROR_SHARE);
    return (uint64_t)MAX(MIN(by_clock_ns, by_cpu_ns), 0);
}

/* The stop has been taken off the thread's clock. Puts back what the thread has earned. */
static void keep_earned_wait(struct thread_events *events)
{
    const struct delays *delays = &events->thread->delays;
    crowding_note_work(&events->crowding, work_of_run(events));
    bool was_working = (events->in_program || events->in_probe_ns) && !delays->was_waiting;
    uint64_t stop_ns = was_working && delays->stopped_ns ? clock_now_ns() - delays->stopped_ns : 0;
    double rate = throttle_wait_rate(&events->drain->throttle, events);
    uint64_t kept_ns = crowding_take_wait(&events->crowding, rate, stop_ns, events->in_program);
    shadow_keep_stop(events->shadow, kept_ns);
    delays_shorten_stop(events->thread, kept_ns);
    events->resumed = shadow_times(events->shadow);
}

void thread_clock_before_resume(struct thread_events *events)
{
    note_stall(events);
    if (!thread_has_clock(events))
        return;
    drain_thread(events);
    shadow_deduct_stop(events->shadow,
                       delays_stop_is_free(events->thread) ? ticks_now() : events->stopped_at,
                       events->in_probe_ns);
    keep_earned_wait(events);
    delays_forget_core_waits(events->thread);
}

void thread_clock_resumed_late(struct thread_events *events)
{
    if (thread_has_clock(events))
        shadow_prolong_stop(events->shadow);
}

uint64_t thread_clock_last_tick(const struct thread_events *events)
{
    return thread_is_stopped(events->thread) ? events->stopped_at : ticks_now();
}
