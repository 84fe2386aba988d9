#include "launcher/features/sampling/tick.h"

#include <sched.h>
#include <sys/param.h>

#include "base/clock.h"
#include "launcher/host/scheduling.h"

/* How many threads a tick looks at, in turn, which bounds its cost however many there are. */
static const size_t POLLS[QUEUE_COUNT] = {[QUEUE_IDLE] = 8, [QUEUE_ACTIVE] = 32, [QUEUE_BUSY] = 32};

#define BUSY_AFTER_NS (20 * NS_PER_MS)

/* Where all cores are busy, moving does not help, so it is not tried on every tick. */
#define MOVE_EVERY_NS (20 * NS_PER_MS)

/* A tick that is this late ran when the scheduler chose to let it, which is often at one of the
 * program's system calls. Its samples would be biased, so it is skipped, but only so often in a
 * row. */
#define LATE_NS (200 * NS_PER_US)
#define MAX_LATE_TICKS 4

/* How soon a thread on another core stops, as a rule. */
#define STOP_ARRIVES_NS (50 * NS_PER_US)

/* The launcher waits for one preemption after another, so a tick makes no more than these. */
#define MAX_PREEMPTIONS 4

/* For how long the same cores are chosen among more. The first tick only books them. */
#define TICKS_IN_TURN 4

/* From the start of a tick to its preemptions, as a rule. */
#define POLLING_NS (10 * NS_PER_US)

/* A tick that is later than this was kept by other work of the launcher, such as planning. */
#define UNWATCHED_NS (100 * NS_PER_MS)

void tick_join_queue(struct sampler *sampler, struct thread_sampling *sampling)
{
    uint64_t now_ns = sampling->polled_ns;
    bool busy = sampling->busy_ns && now_ns > sampling->busy_ns + BUSY_AFTER_NS;
    bool idle = now_ns > sampling->active_ns + IDLE_AFTER_NS;
    struct poll_queue *queue = &sampler->queues[idle   ? QUEUE_IDLE
                                                : busy ? QUEUE_BUSY
                                                       : QUEUE_ACTIVE];
    DL_APPEND(queue->first, sampling);
    queue->count++;
    sampling->queue = queue;
}

void tick_leave_queue(struct thread_sampling *sampling)
{
    DL_DELETE(sampling->queue->first, sampling);
    sampling->queue->count--;
}

struct run_state tick_read_state(const struct sampler *sampler, struct thread_sampling *sampling)
{
    struct run_state state = {0};
    if (!activity_run_state(&sampling->thread->activity, &state))
        return state;
    if (strcmp(state.name, sampling->name) != 0) {
        memcpy(sampling->earlier_name, sampling->name, sizeof sampling->name);
        memcpy(sampling->name, state.name, sizeof sampling->name);
        recording_rename_thread(sampler->writer, sampling->thread->record, state.name);
    }
    sampling->core = state.core;
    sampling->faults = state.faults;
    return state;
}

static void stop_for_sample(struct thread_sampling *sampling)
{
    sampling->awaits_stop = true;
    sampling->preemption = PREEMPTION_NONE;
    sampling->interrupted_ns = sampling->polled_ns;
    sampling->ticks_pending = 0;
    thread_interrupt(sampling->thread);
}

/* A stop that only found out where it waits sends it back to the same wait. But that may have ended
 * during the stop, and another have begun. */
static bool is_back_in_wait(struct thread_sampling *sampling)
{
    struct blocked_call call;
    return sampling->seen.arrivals == sampling->place_arrival &&
           activity_blocked_call(&sampling->thread->activity, &call) &&
           call.sp == sampling->place_sp;
}

static void poll_blocked(struct sampler *sampler, struct thread_sampling *sampling)
{
    sampling->blocked_ns = clock_now_ns();
    activity_note_blocked(&sampling->thread->activity, sampling->blocked_ns,
                          sampling->seen.arrivals);
    sampling->busy_ns = 0;
    bool following = sampling->thread->finishes_cut_call;
    sampling->timeline.waited_ns = sampling->seen.waited_ns;
    if (!sampler->wall) {
        sample_wait(sampler, sampling, true);
        return;
    }
    if (!sampling->has_place || !sampling->place.waits_in ||
        (!following && !is_back_in_wait(sampling))) {
        sampling->has_place = false;
        if (!sample_blocked(sampler, sampling) && !following) {
            stop_for_sample(sampling);
            return;
        }
    }
    if (sampling->has_place)
        sample_stay(sampler, sampling, sampling->polled_ns);
}

static void poll_runnable(struct sampler *sampler, struct thread_sampling *sampling)
{
    sampling->blocked_ns = 0;
    sampling->busy_ns = sampling->busy_ns ?: sampling->polled_ns;
    sampling->active_ns = sampling->polled_ns;
    if (sampling->thread->finishes_cut_call) {
        if (sampling->has_place)
            sample_stay_in_call(sampler, sampling);
        return;
    }
    sampling->has_place = false;
    if (sampling->polled_ns >= sampling->not_before_ns)
        array_push(&sampler->due, sampling);
}

static int compare_cores(const void *a, const void *b)
{
    struct thread_sampling *const *left = a, *const *right = b;
    return COMPARE((*left)->core, (*right)->core);
}

/* The scheduler likes to keep a tracer on its tracee's core, where all that a tick does is taken
 * from the program. */
static void keep_off_busy_cores(struct sampler *sampler, uint64_t now_ns)
{
    if (now_ns < sampler->moved_ns + MOVE_EVERY_NS)
        return;
    cpu_set_t busy;
    CPU_ZERO(&busy);
    array_each(sampling, &sampler->due)
        CPU_SET((*sampling)->core, &busy);
    if (CPU_ISSET((size_t)sched_getcpu(), &busy)) {
        sampler->moved_ns = now_ns;
        scheduling_avoid(&busy);
    }
}

static bool is_on_other_core(const struct thread_sampling *sampling)
{
    return sampling->core != (uint64_t)sched_getcpu();
}

/* On its own core the launcher is the preempter, and work in the kernel can put it off like any
 * other. The scheduler dates the loss of a core from the preempter's waking, however late. */
static void stop_running(struct sampler *sampler, struct thread_sampling *sampling)
{
    stop_for_sample(sampling);
    if (is_on_other_core(sampling)) {
        sampler->awake_until_ns = clock_now_ns() + STOP_ARRIVES_NS;
    } else {
        sampling->interrupted_ns = sampler->next_tick_ns;
        sampling->preemption = preemption_result_of(sampler->next_tick_ns, sampling->polled_ns);
    }
}

/* A thread on the launcher's core has been preempted by the tick itself. */
static bool needs_preemption(const struct thread_sampling *sampling)
{
    return sampling->preempted_samples && is_on_other_core(sampling);
}

/* A thread that waits for a core shows where the scheduler likes to switch, and its stop would make
 * it switch more. So it is stopped only if that wait counts. */
static void handle_off_core(struct sampler *sampler, struct thread_sampling *sampling)
{
    if (sampler->wall)
        stop_running(sampler, sampling);
    else
        sampling->off_core = true;
}

/* Of the threads that share a core, only the one that ran last is using it. --wall stops them all,
 * and has to tell them apart only for a preemption. */
static void stop_running_threads(struct sampler *sampler)
{
    array_sort(&sampler->due, compare_cores);
    struct thread_sampling **due = sampler->due.items;
    for (size_t i = 0, count = sampler->due.count; i < count;) {
        struct thread_sampling *chosen = due[i++];
        bool shared = i < count && due[i]->core == chosen->core &&
                      (!sampler->wall || needs_preemption(chosen));
        double latest = shared ? activity_last_run_ms(&chosen->thread->activity) : 0;
        for (; latest > 0 && i < count && due[i]->core == chosen->core; i++) {
            double last_run = activity_last_run_ms(&due[i]->thread->activity);
            handle_off_core(sampler, last_run > latest ? chosen : due[i]);
            if (last_run > latest) {
                latest = last_run;
                chosen = due[i];
            }
        }
        if (needs_preemption(chosen))
            array_push(&sampler->to_preempt, chosen);
        else
            stop_running(sampler, chosen);
    }
    sampler->due.count = 0;
}

static void poll_thread(struct sampler *sampler, struct thread_sampling *sampling, uint64_t now_ns)
{
    const struct thread *thread = sampling->thread;
    sampling->timeline.earlier_poll_ns = sampling->polled_ns;
    sampling->polled_ns = now_ns;
    sample_delays(sampler, sampling);
    sample_confirm_stay(sampler, sampling);
    if (thread->state != THREAD_RUNNING) {
        if (sampler->wall && thread->state == THREAD_LISTENING)
            sampling->charged_ns = now_ns;
        return;
    }
    /* The tick came due during a stop. It would find the thread where it was resumed. */
    if (thread->delays.resumed_ns > sampler->next_tick_ns)
        return;
    if (thread->interrupted) {
        /* Only while it is on a core, in a long system call. */
        sampling->ticks_pending +=
            sampling->awaits_stop &&
            activity_cpu_use(&sampling->thread->activity).ns > sampling->seen.ns;
        return;
    }
    struct cpu_use use = activity_cpu_use(&sampling->thread->activity);
    bool same = use.arrivals && use.arrivals == sampling->seen.arrivals;
    bool waits_for_core = same && sampling->off_core && use.ns == sampling->seen.ns;
    sampling->seen = use;
    if (waits_for_core)
        return;
    sampling->off_core = false;
    if (same && sampling->blocked_ns) {
        activity_note_blocked(&sampling->thread->activity, now_ns, use.arrivals);
        if (sampler->wall)
            sampling->unwatched_ns = 0;
        if (!sampler->wall)
            sample_wait(sampler, sampling, false);
        else if (sampling->has_place)
            sample_stay(sampler, sampling, now_ns);
        return;
    }
    if (use.arrivals)
        sampling->active_ns = now_ns;
    struct run_state state = tick_read_state(sampler, sampling);
    if (state.runnable)
        poll_runnable(sampler, sampling);
    else if (!state.stopped)
        poll_blocked(sampler, sampling);
}

static void poll_queue(struct sampler *sampler, struct poll_queue *queue, size_t most,
                       uint64_t now_ns)
{
    for (size_t left = queue->count < most ? queue->count : most; left && queue->first; left--) {
        struct thread_sampling *sampling = queue->first;
        if (sampling->polled_ns != now_ns)
            poll_thread(sampler, sampling, now_ns);
        tick_leave_queue(sampling);
        tick_join_queue(sampler, sampling);
    }
}

/* A thread that cannot be sampled now may be running by the time of a preemption, or of the next.
 * Without these, no sample would fall in the first moments after a wait or a long system call. They
 * come from the queue's end, where the threads are that were just polled. */
static void add_other_threads(struct sampler *sampler, const struct poll_queue *queue,
                              uint64_t now_ns)
{
    cpu_set_t taken;
    CPU_ZERO(&taken);
    array_each(sampling, &sampler->to_preempt)
        CPU_SET((*sampling)->core, &taken);
    struct thread_sampling *sampling = queue->first;
    for (size_t left = queue->count; left && sampling->prev->polled_ns == now_ns; left--) {
        sampling = sampling->prev;
        if (needs_preemption(sampling) && !CPU_ISSET(sampling->core, &taken)) {
            CPU_SET(sampling->core, &taken);
            array_push(&sampler->to_preempt, sampling);
        }
    }
}

/* A stop that missed its preemption counts only if the thread gets no better ones. But --wall
 * charges every stop, so there a thread that keeps running is left out for a few ticks. */
static bool can_await_next_tick(const struct sampler *sampler,
                                const struct thread_sampling *sampling)
{
    return sampler->wall && sampling->queue == &sampler->queues[QUEUE_BUSY] &&
           sampling->polled_ns < sampling->charged_ns + MAX_LATE_TICKS * sampler->period_ns;
}

/* The thread is polled again, since it has had time to block or to wake. */
static void preempt_and_stop(struct sampler *sampler, struct thread_sampling *sampling,
                             uint64_t next_tick_ns)
{
    struct preemption *preemption = &sampler->preemption;
    size_t core = sampling->core;
    uint64_t tick_ns = sampling->polled_ns;
    enum preemption_result result = preemption_await(preemption, core);
    if (!sampling->thread->interrupted &&
        (result != PREEMPTION_MISSED || !can_await_next_tick(sampler, sampling)))
        poll_thread(sampler, sampling, clock_now_ns());
    bool was_held = result == PREEMPTION_PROMPT || result == PREEMPTION_DELAYED;
    if (sampler->due.count && (!was_held || preemption_holds(preemption, core))) {
        stop_running(sampler, sampling);
        sampling->interrupted_ns = tick_ns;
        sampling->preemption = result;
    }
    sampler->due.count = 0;
    preemption_book(preemption, core, next_tick_ns + POLLING_NS);
}

/* If there are too many cores, they take turns. A thread that was left out has a heavier sample
 * later. */
static void preempt_threads(struct sampler *sampler, uint64_t now_ns, uint64_t next_tick_ns)
{
    size_t count = sampler->to_preempt.count;
    size_t first = now_ns / (TICKS_IN_TURN * sampler->period_ns) * MAX_PREEMPTIONS;
    array_sort(&sampler->to_preempt, compare_cores);
    for (size_t i = 0; i < MIN(count, MAX_PREEMPTIONS); i++)
        preempt_and_stop(sampler, sampler->to_preempt.items[(first + i) % count], next_tick_ns);
    sampler->to_preempt.count = 0;
}

/* Falling asleep just before a stop arrives would keep the thread waiting for a wakeup. */
static uint64_t next_call(const struct sampler *sampler, uint64_t now_ns)
{
    return now_ns < sampler->awake_until_ns ? now_ns : sampler->next_tick_ns;
}

/* What the thread's clock showed when a long time with no ticks ended. One that the launcher has
 * just let go on may have run since, but not for long. */
static uint64_t end_of_unwatched(const struct sampler *sampler, struct thread *thread,
                                 uint64_t now_ns)
{
    const struct delays *delays = &thread->delays;
    if (now_ns < delays->resumed_ns + UNWATCHED_NS)
        return sampler->wall ? delays->resumed_ns : delays->use.ns;
    return sampler->wall ? now_ns : activity_cpu_use(&thread->activity).ns;
}

/* After a long time with no ticks. A thread that was resting because of its deep stack has missed
 * no sample, and is left out. */
static void mark_unwatched(struct sampler *sampler, uint64_t now_ns)
{
    struct thread_sampling *sampling;
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        DL_FOREACH(sampler->queues[i].first, sampling)
            if (sampling->not_before_ns < sampler->next_tick_ns + UNWATCHED_NS)
                sampling->unwatched_ns = end_of_unwatched(sampler, sampling->thread, now_ns);
}

uint64_t tick_if_due(struct sampler *sampler, uint64_t now_ns)
{
    if (!sampler->period_ns)
        return UINT64_MAX;
    if (now_ns < sampler->next_tick_ns)
        return next_call(sampler, now_ns);
    sample_digest(sampler);
    if (now_ns - sampler->next_tick_ns > UNWATCHED_NS)
        mark_unwatched(sampler, now_ns);
    bool late = now_ns - sampler->next_tick_ns > LATE_NS;
    bool skipped = late && sampler->late_ticks < MAX_LATE_TICKS;
    sampler->late_ticks = skipped ? sampler->late_ticks + 1 : 0;
    /* Gaps of random length cannot fall into step with periodic work. Counting from when the tick
     * was due keeps the rate. */
    uint64_t gap = (uint64_t)((double)sampler->period_ns * (0.5 + erand48(sampler->random_state)));
    bool behind = late || now_ns - sampler->next_tick_ns > gap / 2;
    uint64_t next_tick_ns = (behind ? now_ns : sampler->next_tick_ns) + gap;
    if (!skipped) {
        for (size_t i = 0; i < QUEUE_COUNT; i++)
            poll_queue(sampler, &sampler->queues[i], POLLS[i], now_ns);
        keep_off_busy_cores(sampler, now_ns);
        stop_running_threads(sampler);
        add_other_threads(sampler, &sampler->queues[QUEUE_BUSY], now_ns);
        add_other_threads(sampler, &sampler->queues[QUEUE_ACTIVE], now_ns);
        preempt_threads(sampler, now_ns, next_tick_ns);
    } else {
        preemption_move(&sampler->preemption, sampler->next_tick_ns + POLLING_NS,
                        next_tick_ns + POLLING_NS);
    }
    sampler->next_tick_ns = next_tick_ns;
    return next_call(sampler, now_ns);
}
