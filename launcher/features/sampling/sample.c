/* Turns a stop or a wait into time on a stack. sampling.h explains charging and staying.
 *
 * A sample has two steps, so that the stop is short. sample_capture copies the registers and the
 * stack during the stop. sample_digest later unwinds the copy, judges whether the sample is biased,
 * and charges time to it. */
#include "launcher/features/sampling/sampling.h"

#include <sys/param.h>
#include <sys/syscall.h>

#include "arch/machine.h"
#include "base/clock.h"
#include "launcher/features/sampling/syscall_names.h"
#include "launcher/modules/code_map.h"

/* A thread rests this long for each frame that was unwound, ten times what that costs, so a very
 * deep stack is sampled less often. Its samples weigh more. */
#define REST_PER_FRAME_NS (2 * NS_PER_US)

/* From the moment that a tick takes a core to the moment that it reads the clock. */
#define TICK_LATENCY_NS (30 * NS_PER_US)

/* A thread that runs on for this long after an interrupt is in a system call. */
#define LONG_CALL_NS (50 * NS_PER_US)

/* A few of the scheduler's time slices. */
#define STARVED_NS (8 * NS_PER_MS)

/* This many stops with no sample between them are a burst. It is over once the thread has run for
 * this many times its mean run in the burst. */
#define BURST_STOPS 16
#define BURST_OVER_RUNS 8

/* Room for what lies above the outermost frame's stack pointer. */
#define STACK_TOP_MARGIN 64

/* How many samples a thread is preempted for after one that could skid. It starts low, since most
 * programs enter the kernel often only while they start, and doubles with each further one. */
#define FEWEST_PREEMPTED_SAMPLES 16
#define MOST_PREEMPTED_SAMPLES 512

/* Page faults that are further apart than this, in CPU time, draw few samples from other code. */
#define RARE_FAULTS_NS (100 * NS_PER_US)

/* A shorter wait for a core is that of any wakeup. */
#define NOTABLE_CORE_WAIT_NS (50 * NS_PER_US)

static void add_to_timeline(struct sampler *sampler, struct thread_sampling *sampling,
                            uint64_t count, uint64_t ns)
{
    struct thread_timeline *thread = &sampling->timeline;
    const struct sample_place *place = &sampling->place;
    thread->seen_ns =
        sampler->wall ? sampling->charged_ns : MAX(thread->seen_ns, sampling->polled_ns);
    enum sample_state state = !place->node                       ? SAMPLE_PROFILER
                              : place->waits_in && sampler->wall ? SAMPLE_BLOCKED
                                                                 : SAMPLE_RUNNING;
    /* Wall time holds the waits for a core, which have samples of their own. */
    uint64_t waited_ns = sampler->wall && state != SAMPLE_BLOCKED ? thread->unplaced_ns : 0;
    thread->unplaced_ns = 0;
    timeline_add(
        &sampler->timeline, thread,
        &(struct observation){place, state, thread->seen_ns, ns - MIN(waited_ns, ns), count, ns});
}

static void charge(struct sampler *sampler, struct thread_sampling *sampling, uint64_t count,
                   uint64_t ns)
{
    stacks_charge(sampler->stacks, &sampling->place, count, ns);
    add_to_timeline(sampler, sampling, count, ns);
    locks_charge(sampler->locks, sampling->thread, &sampling->place, ns);
    if (sampling->blocked_ns)
        locks_settle_blocked(sampler->locks, sampling->thread, &sampling->place,
                             sampling->seen.arrivals);
    sampler->total_ns += ns;
    *sampler->sample_count += count;
    sampling->sampled = true;
}

void sample_delays(struct sampler *sampler, struct thread_sampling *sampling)
{
    struct delay_sums *sums = &sampling->thread->delays.sums;
    if (sums->wall_ns) {
        struct sample_place place = {.thread = sampling->thread->record};
        stacks_charge(sampler->stacks, &place, 0, sums->wall_ns);
        timeline_add(&sampler->timeline, &sampling->timeline,
                     &(struct observation){
                         &place, SAMPLE_PROFILER,
                         MAX(sampling->thread->delays.resumed_ns, sampling->timeline.seen_ns),
                         sums->wall_ns, 0, sums->wall_ns});
    }
    sampling->charged_ns += sampler->wall ? sums->wall_ns + sums->doubtful_ns : sums->cpu_ns;
    *sums = (struct delay_sums){0};
}

/* One sample cannot tell what a thread did during a long time with no ticks. */
static void pass_over_unwatched(struct sampler *sampler, struct thread_sampling *sampling,
                                uint64_t until)
{
    uint64_t end_ns = MIN(sampling->unwatched_ns, until - MIN(sampler->period_ns, until));
    if (end_ns > sampling->charged_ns) {
        sampler->missed_ns += end_ns - sampling->charged_ns;
        sampling->charged_ns = end_ns;
    }
    sampling->unwatched_ns = 0;
}

/* Charges the time up to `until` to the thread's last place, with a sample for each period. */
static void stay_until(struct sampler *sampler, struct thread_sampling *sampling, uint64_t until)
{
    pass_over_unwatched(sampler, sampling, until);
    if (until <= sampling->charged_ns)
        return;
    uint64_t ns = until - sampling->charged_ns;
    sampling->charged_ns = until;
    sampling->uncounted_ns += ns;
    charge(sampler, sampling, sampling->uncounted_ns / sampler->period_ns, ns);
    sampling->uncounted_ns %= sampler->period_ns;
}

void sample_stay(struct sampler *sampler, struct thread_sampling *sampling, uint64_t now_ns)
{
    stay_until(sampler, sampling, sampler->wall ? now_ns : sampling->seen.ns);
}

/* The CPU clock lags while a thread runs, so it is worked out from the time of its last resumption.
 * That is too much if the thread has lost its core since, so its next stop has to confirm it. */
void sample_stay_in_call(struct sampler *sampler, struct thread_sampling *sampling)
{
    const struct delays *delays = &sampling->thread->delays;
    sample_stay(sampler, sampling, sampling->polled_ns);
    uint64_t began_ns = delays->resumed_ns + (sampling->seen.waited_ns - delays->use.waited_ns);
    if (!sampler->wall && sampling->seen.arrivals == delays->use.arrivals + 1 &&
        sampling->polled_ns > began_ns) {
        sampling->stayed_ns = sampling->polled_ns;
        sampling->stayed_cpu_ns = delays->use.ns + (sampling->polled_ns - began_ns);
    }
}

void sample_confirm_stay(struct sampler *sampler, struct thread_sampling *sampling)
{
    const struct delays *delays = &sampling->thread->delays;
    if (!sampling->stayed_ns || delays->resumed_ns < sampling->stayed_ns)
        return;
    stay_until(sampler, sampling, MIN(sampling->stayed_cpu_ns, delays->use.ns));
    sampling->stayed_ns = 0;
}

/* Returns whether the stack is whole. */
static bool unwind_copy(struct sampler *sampler, struct thread_sampling *sampling)
{
    const unwind_frames *frames = &sampler->backtrace.frames;
    bool whole = backtrace_unwind(&sampler->backtrace);
    sampling->stack_top =
        whole && frames->count > 1 ? frames->items[frames->count - 2].cfa + STACK_TOP_MARGIN : 0;
    sampling->not_before_ns = sampling->polled_ns + frames->count * REST_PER_FRAME_NS;
    return whole;
}

static void set_place(struct sampler *sampler, struct thread_sampling *sampling, bool whole,
                      const char *waits_in, const uint64_t *arguments)
{
    sampling->place = (struct sample_place){
        .node = stacks_intern(sampler->stacks, sampling->probed, &sampler->backtrace.frames),
        .waits_in = waits_in,
        .thread = sampling->thread->record,
        .truncated = !whole,
    };
    locks_set_place(sampler->locks, sampling->thread, &sampling->place, &sampler->backtrace.frames,
                    arguments);
}

/* A sleep that a stop cut short goes on under another number. The last stop saw the first one. */
static const char *name_of_wait(const struct thread *thread, long number)
{
    long earlier = registers_syscall(&thread->registers);
    return syscall_name(number == SYS_restart_syscall && earlier >= 0 ? earlier : number);
}

bool sample_blocked(struct sampler *sampler, struct thread_sampling *sampling)
{
    struct thread *thread = sampling->thread;
    struct blocked_call call;
    if (!activity_blocked_call(&sampling->thread->activity, &call))
        return false;
    backtrace_copy_blocked(&sampler->backtrace, sampling->probed->space->code, thread->tid, call.pc,
                           call.sp, sampling->stack_top);
    bool whole = unwind_copy(sampler, sampling);
    if (activity_cpu_use(&sampling->thread->activity).arrivals != sampling->seen.arrivals)
        return true; /* It woke meanwhile. The next poll will see that. */
    set_place(sampler, sampling, whole, name_of_wait(thread, call.number), call.arguments);
    sampling->has_place = true;
    /* /proc does not show the frame pointer, which some code needs. */
    return whole;
}

/* Works on a copy of the thread's state, since the samples of CPU time depend on the real one. */
static void find_wait_place(struct sampler *sampler, struct thread_sampling *sampling)
{
    struct thread_sampling copy = *sampling;
    copy.has_place = false;
    sample_blocked(sampler, &copy);
    sampling->wait_place = copy.has_place ? copy.place : (struct sample_place){0};
}

void sample_wait(struct sampler *sampler, struct thread_sampling *sampling, bool is_new)
{
    struct thread_timeline *thread = &sampling->timeline;
    if (!sampler->follows_waits)
        return;
    if (is_new)
        find_wait_place(sampler, sampling);
    uint64_t from_ns = MAX(thread->earlier_poll_ns, thread->seen_ns);
    if (!sampling->wait_place.node || sampling->polled_ns <= from_ns)
        return;
    thread->seen_ns = sampling->polled_ns;
    timeline_add(&sampler->timeline, thread,
                 &(struct observation){&sampling->wait_place, SAMPLE_BLOCKED, thread->seen_ns,
                                       .ns = thread->seen_ns - from_ns});
}

/* The CPU time that a stopped thread has used since the last tick. */
static uint64_t time_since_tick(const struct thread_sampling *sampling)
{
    const struct delays *delays = &sampling->thread->delays;
    uint64_t from_ns = MAX(sampling->polled_ns, delays->asked_ns) +
                       (delays->use.waited_ns - sampling->seen.waited_ns);
    return delays->stopped_ns - MIN(from_ns, delays->stopped_ns);
}

/* Whether the sample would show time that the launcher caused, and that is measured apart
 * (target/delays.h). Any kind of stop answers an interrupt, so a thread that was about to stop
 * anyway shows where the launcher stops it. That is fair only if a long system call kept it until
 * then. */
static bool shows_delay(const struct thread_sampling *sampling, enum stop_kind kind)
{
    struct thread *thread = sampling->thread;
    const struct delays *delays = &thread->delays;
    bool barely_ran = delays->ran_ns < delays->stop_cost_ns * 3 / 2;
    if (ring_keeps_waiting(sampling->probed->events->ring))
        return true;
    if (kind == STOP_INTERRUPT || kind == STOP_GROUP)
        return barely_ran && !sampling->blocked_ns;
    if (kind == STOP_SIGNAL)
        return time_since_tick(sampling) < LONG_CALL_NS;
    return barely_ran || (kind == STOP_SYSCALL && thread_enters_syscall(thread));
}

void sample_capture(struct sampler *sampler, struct thread_sampling *sampling, enum stop_kind kind)
{
    struct thread *thread = sampling->thread;
    sample_digest(sampler);
    sampling->awaits_stop = false;
    sampler->awake_until_ns = 0;
    bool delayed = shows_delay(sampling, kind);
    thread->delays.after_sample = kind == STOP_INTERRUPT && !delayed;
    sample_delays(sampler, sampling);
    sightings_take(sampling->probed->events);
    struct registers registers = *thread_registers(thread);
    if (!registers_pc(&registers))
        return;
    const struct probed_space *space = sampling->probed->space;
    const struct placed_plan *placed = probed_space_stub_at(space, registers_pc(&registers));
    sampler->capture = (struct capture){
        .from = sampling,
        .in_stub = placed && !stub_show_original(placed, &registers),
        .native = registers_are_native(&registers),
        .syscall = registers_syscall(&registers),
        .sp = registers_sp(&registers),
        .waits_again = thread->delays.was_waiting,
        .delayed = delayed,
        .use = thread->delays.use,
        .own_stops = thread->delays.own_stops,
        .own_stop_cpu_ns = thread->delays.own_stop_cpu_ns,
        .ran_on_ns = time_since_tick(sampling),
        .at_ns = clock_now_ns(),
        .stopped_ns = thread->delays.stopped_ns,
    };
    for (unsigned i = 0; i < BLOCKED_CALL_ARGUMENTS; i++)
        sampler->capture.arguments[i] = registers_syscall_argument(&registers, i);
    locks_check_holder(sampler->locks, thread);
    if (sampler->capture.in_stub)
        return;
    backtrace_copy(&sampler->backtrace, space->code, thread->tid, &registers, sampling->stack_top);

    /* Once the thread runs again, the part of a deep stack that was not copied may change. */
    const struct backtrace *copied = &sampler->backtrace;
    sampler->capture.is_unwound =
        sampling->stack_top > copied->copied_from + copied->copy.count + STACK_TOP_MARGIN;
    if (sampler->capture.is_unwound)
        sampler->capture.is_whole = unwind_copy(sampler, sampling);
}

/* Whether the call does next to no work, so that a thread found in it was not computing. */
static bool only_waits(long syscall)
{
    static const long waits[] = {
        SYS_futex,
        SYS_nanosleep,
        SYS_clock_nanosleep,
        SYS_restart_syscall,
        SYS_sched_yield,
        LEGACY_SYSCALL(poll),
        SYS_ppoll,
        LEGACY_SYSCALL(select),
        SYS_pselect6,
        LEGACY_SYSCALL(epoll_wait),
        SYS_wait4,
        SYS_waitid,
        SYS_epoll_pwait,
        SYS_epoll_pwait2,
        LEGACY_SYSCALL(pause),
        SYS_rt_sigsuspend,
        SYS_rt_sigtimedwait,
    };
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (waits[i] == syscall)
            return true;
    return false;
}

/* Reading a CPU clock makes the scheduler notice that the time slice is over, so a thread that does
 * it often loses its core nowhere else. */
static bool reads_cpu_clock(long syscall)
{
    return syscall == SYS_clock_gettime || syscall == SYS_getrusage || syscall == SYS_times;
}

/* Whether the sample is unbiased. A thread that was off its core at the tick shows where it left
 * the core, and that is more often a system call than its CPU time would have it. A thread that the
 * tick itself preempted is fine. */
static bool is_fair(const struct sampler *sampler, struct thread_sampling *sampling,
                    const struct capture *capture)
{
    bool moved = capture->use.arrivals != sampling->seen.arrivals;
    uint64_t left_ns = capture->at_ns - (capture->use.waited_ns - sampling->seen.waited_ns);
    bool had_left = moved && left_ns + TICK_LATENCY_NS < sampling->interrupted_ns;
    /* Long work in the kernel puts off both a preemption and the stop, which come at its end. */
    bool was_in_kernel = moved && capture->ran_on_ns >= LONG_CALL_NS;
    bool stale = had_left || (sampling->preemption == PREEMPTION_MISSED && !was_in_kernel);
    if ((stale || sampling->preemption == PREEMPTION_DELAYED) && reads_cpu_clock(capture->syscall))
        return false;
    if (stale) {
        /* Where ticks never find the thread on its core, a preemption in its own code must do.
         * A stop that found it running may have skidded to a page fault, which looks the same. */
        bool in_own_code = had_left && capture->syscall < 0;
        bool starved = capture->use.ns > sampling->charged_ns + sampler->period_ns + STARVED_NS;
        if (!starved && (!in_own_code || !sampling->saw_stale))
            return false;
    }
    if (moved && capture->syscall >= 0) {
        uint64_t before = sampling->preemptions;
        if (only_waits(capture->syscall))
            return false;
        sampling->preemptions = activity_preemptions(&sampling->thread->activity);
        if (sampling->preemptions == before)
            return false; /* It was asleep. */
    }
    sampling->saw_stale = stale;
    return true;
}

/* Ticks seldom find a thread running during a burst of stops, as while it starts many threads. A
 * sample from after the burst says nothing of that time. */
static void pass_over_burst(struct sampler *sampler, struct thread_sampling *sampling,
                            const struct capture *capture)
{
    uint64_t stops = capture->own_stops - sampling->own_stops;
    sampling->own_stops = capture->own_stops;
    if (stops < BURST_STOPS || capture->own_stop_cpu_ns < sampling->charged_ns + STARVED_NS)
        return;
    uint64_t burst_ns = capture->own_stop_cpu_ns - sampling->charged_ns;
    if (capture->use.ns > capture->own_stop_cpu_ns + BURST_OVER_RUNS * burst_ns / stops) {
        sampler->missed_ns += burst_ns;
        sampling->charged_ns = capture->own_stop_cpu_ns;
    }
}

/* A stop shows that it came at the end of a system call, but not of a page fault. So those are
 * counted. */
static bool could_skid(struct thread_sampling *sampling, const struct capture *capture)
{
    uint64_t faults = sampling->faults - sampling->sampled_faults;
    uint64_t cpu_ns = capture->use.ns - sampling->sampled_cpu_ns;
    sampling->sampled_faults = sampling->faults;
    sampling->sampled_cpu_ns = capture->use.ns;
    return (capture->syscall >= 0 && !sampling->place.waits_in) ||
           faults > cpu_ns / RARE_FAULTS_NS + 1;
}

static void choose_preemption(const struct sampler *sampler, struct thread_sampling *sampling,
                              const struct capture *capture)
{
    if (sampler->may_preempt && could_skid(sampling, capture))
        sampling->preempted_samples = sampling->preempted_grant = MIN(
            MAX(2 * sampling->preempted_grant, FEWEST_PREEMPTED_SAMPLES), MOST_PREEMPTED_SAMPLES);
    else if (sampling->preempted_samples)
        sampling->preempted_samples--;
}

/* A sample weighs the CPU time since the one before. */
static void charge_cpu_time(struct sampler *sampler, struct thread_sampling *sampling,
                            const struct capture *capture)
{
    uint64_t period = sampler->period_ns;
    pass_over_burst(sampler, sampling, capture);
    pass_over_unwatched(sampler, sampling, capture->use.ns);
    uint64_t ns =
        capture->use.ns > sampling->charged_ns ? capture->use.ns - sampling->charged_ns : 0;
    /* A stop waits for the end of a system call. The time since the last tick belongs to the next
     * tick, or else calls would gain at the cost of the code that follows them. */
    if (capture->syscall >= 0 && capture->ran_on_ns < ns)
        ns -= capture->ran_on_ns;
    sampling->charged_ns += ns;
    /* The first sample of a thread also stands for threads that ended between two ticks. */
    if (!sampling->sampled && ns < period) {
        uint64_t taken = sampler->missed_ns < period - ns ? sampler->missed_ns : period - ns;
        sampler->missed_ns -= taken;
        ns += taken;
    }
    charge(sampler, sampling, 1 + (capture->syscall >= 0 ? sampling->ticks_pending : 0), ns);
}

/* How long the thread has waited for a core since its last sample, if the timeline should know. */
static uint64_t take_core_wait(const struct sampler *sampler, struct thread_timeline *thread,
                               const struct capture *capture)
{
    uint64_t waited_ns = capture->use.waited_ns - MIN(thread->waited_ns, capture->use.waited_ns);
    waited_ns = MIN(waited_ns, capture->stopped_ns - MIN(thread->seen_ns, capture->stopped_ns));
    thread->waited_ns = capture->use.waited_ns;
    thread->seen_ns = capture->stopped_ns;
    return sampler->follows_waits && waited_ns >= NOTABLE_CORE_WAIT_NS ? waited_ns : 0;
}

void sample_digest(struct sampler *sampler)
{
    const struct capture *capture = &sampler->capture;
    struct thread_sampling *sampling = TAKE(sampler->capture.from);
    if (!sampling)
        return;
    bool unfair = capture->delayed || (!sampler->wall && !is_fair(sampler, sampling, capture));
    bool waits = capture->syscall >= 0 && sampling->blocked_ns;
    sampling->seen = capture->use;
    sampling->off_core = true;
    sampling->blocked_ns = sampling->stayed_ns = 0;
    sampling->has_place = sampling->thread->finishes_cut_call || waits;
    sampling->place_arrival = waits && capture->waits_again ? capture->use.arrivals + 1 : 0;
    sampling->place_sp = capture->sp;
    uint64_t waited_ns = take_core_wait(sampler, &sampling->timeline, capture);
    /* A biased sample gets no time, but its stack may still be where the thread stays or waited. */
    if (unfair && !sampling->has_place && !waited_ns)
        return;
    if (capture->in_stub) {
        sampling->place = (struct sample_place){.thread = sampling->thread->record};
    } else {
        bool whole = (capture->is_unwound ? capture->is_whole : unwind_copy(sampler, sampling)) &&
                     capture->native;
        if (!capture->native)
            sampler->backtrace.frames.count = 1;
        bool same_wait = capture->syscall == SYS_restart_syscall && sampling->place.waits_in;
        set_place(sampler, sampling, whole,
                  !waits      ? NULL
                  : same_wait ? sampling->place.waits_in
                              : syscall_name(capture->syscall),
                  capture->arguments);
    }
    if (waited_ns) {
        sampling->timeline.unplaced_ns += waited_ns;
        timeline_add(&sampler->timeline, &sampling->timeline,
                     &(struct observation){&sampling->place, SAMPLE_RUNNABLE, capture->stopped_ns,
                                           .ns = waited_ns});
    }
    if (unfair)
        return;
    choose_preemption(sampler, sampling, capture);
    locks_settle(sampler->locks, sampling->thread, &sampling->place);
    if (sampler->wall)
        sample_stay(sampler, sampling, capture->stopped_ns);
    else
        charge_cpu_time(sampler, sampling, capture);
}
