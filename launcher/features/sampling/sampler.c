#include "launcher/features/sampling/sampling.h"

#include <inttypes.h>
#include <sched.h>

#include "base/clock.h"
#include "launcher/host/scheduling.h"

/* How many threads a tick looks at, in turn, which bounds its cost however many there are. */
static const size_t POLLS[QUEUE_COUNT] = {[QUEUE_IDLE] = 8, [QUEUE_ACTIVE] = 32, [QUEUE_BUSY] = 32};

#define BUSY_AFTER_NS (20 * NS_PER_MS)
#define IDLE_AFTER_NS (250 * NS_PER_MS)

/* Where all cores are busy, moving does not help, so it is not tried on every tick. */
#define MOVE_EVERY_NS (20 * NS_PER_MS)

/* A tick that is this late ran when the scheduler chose to let it, which is often at one of the
 * program's system calls. Its samples would be biased, so it is skipped, but only so often in a
 * row. */
#define LATE_NS (200 * NS_PER_US)
#define MAX_LATE_TICKS 4

/* How soon a thread on another core stops, as a rule. */
#define STOP_ARRIVES_NS (50 * NS_PER_US)

/* A tick that is later than this was kept by other work of the launcher, such as planning. */
#define UNWATCHED_NS (100 * NS_PER_MS)

/* Time that no sample saw gets a note if it is over this, and over a tenth of the rest. */
#define NOTABLE_MISS_NS (50 * NS_PER_MS)

static void join_queue(struct sampler *sampler, struct thread_sampling *sampling)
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

static void leave_queue(struct thread_sampling *sampling)
{
    DL_DELETE(sampling->queue->first, sampling);
    sampling->queue->count--;
}

/* Forgets the time that the thread has used so far, so that no sample is charged with it. */
static void start_afresh(const struct sampler *sampler, struct thread_sampling *sampling)
{
    if (sampler->period_ns && sampling->thread->state != THREAD_NEWBORN)
        sampling->seen = activity_cpu_use(&sampling->thread->activity);
    sampling->polled_ns = clock_now_ns();
    sampling->charged_ns = sampler->wall ? sampling->polled_ns : sampling->seen.ns;
    sampling->blocked_ns = sampling->place_arrival = sampling->stayed_ns = 0;
    sampling->has_place = sampling->off_core = sampling->unwatched = false;
    sampling->thread->delays.sums = (struct delay_sums){0};
    sampling->timeline = (struct thread_timeline){.waited_ns = sampling->seen.waited_ns,
                                                  .seen_ns = sampling->polled_ns};
}

static struct thread_sampling *find_thread(const struct sampler *sampler,
                                           const struct thread *thread)
{
    struct thread_sampling *sampling;
    HASH_FIND_PTR(sampler->threads, &thread, sampling);
    return sampling;
}

static void add_thread(void *state, const struct probed_thread *thread)
{
    struct sampler *sampler = state;
    struct thread_sampling *sampling = NEW(struct thread_sampling);
    sampling->thread = thread->target;
    sampling->probed = thread;
    HASH_ADD_PTR(sampler->threads, thread, sampling);
    locks_add_thread(sampler->locks, thread);
    start_afresh(sampler, sampling);
    sampling->active_ns = sampling->polled_ns;
    join_queue(sampler, sampling);
}

/* The pause is charged to nothing. */
static void resume(void *state)
{
    struct sampler *sampler = state;
    sample_digest(sampler);
    sampler->next_tick_ns = clock_now_ns();
    struct thread_sampling *sampling;
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        DL_FOREACH(sampler->queues[i].first, sampling)
            start_afresh(sampler, sampling);
}

/* Also keeps the thread's name up to date. */
static struct run_state read_state(const struct sampler *sampler, struct thread_sampling *sampling)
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
    return state;
}

/* An exec gives the thread the new program's name well before the stop that tells of it. */
static void keep_name_before_exec(const struct sampler *sampler, struct thread_sampling *sampling)
{
    const struct module *program = sampling->probed->space->code->executable;
    recording_rename_thread(sampler->writer, sampling->thread->record,
                            sampling->earlier_name[0] ? sampling->earlier_name
                            : program                 ? basename(program->path)
                                                      : "");
}

static void remove_thread(void *state, struct thread_events *events)
{
    struct sampler *sampler = state;
    struct thread *thread = events->thread;
    struct thread_sampling *sampling = find_thread(sampler, thread);
    sample_digest(sampler);
    read_state(sampler, sampling);
    if (thread->process->has_execed)
        keep_name_before_exec(sampler, sampling);
    uint64_t now_ns = clock_now_ns();
    bool ticking = sampler->period_ns && now_ns < sampler->next_tick_ns + IDLE_AFTER_NS;
    if (ticking && sampler->wall && sampling->blocked_ns && sampling->has_place)
        sample_stay(sampler, sampling, thread->delays.stopped_ns ?: now_ns);
    /* Threads that end together wait side by side. The first of the process stands for all. */
    if (thread->state != THREAD_LISTENING && thread->tid == thread->process->pid)
        delays_end_stop(thread);
    if (sampler->period_ns)
        sample_delays(sampler, sampling);
    uint64_t used =
        ticking && !sampler->wall ? activity_cpu_use(&sampling->thread->activity).ns : 0;
    if (used > sampling->charged_ns)
        sampler->missed_ns += used - sampling->charged_ns;
    locks_remove_thread(sampler->locks, thread);
    leave_queue(sampling);
    HASH_DEL(sampler->threads, sampling);
    free(sampling);
}

static void stop_for_sample(struct thread_sampling *sampling)
{
    sampling->awaits_stop = true;
    sampling->interrupted_ns = sampling->polled_ns;
    sampling->ticks_pending = 0;
    thread_interrupt(sampling->thread);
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
    /* A stop that only found out where it waits sends it back to the same wait. */
    if (!sampling->has_place || !sampling->place.waits_in ||
        (!following && sampling->seen.arrivals != sampling->place_arrival)) {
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

/* Of the threads that share a core, only the one that ran last is using it. The others would show
 * where the scheduler likes to switch, and their stops would make it switch more. */
static void stop_running_threads(struct sampler *sampler)
{
    array_sort(&sampler->due, compare_cores);
    struct thread_sampling **due = sampler->due.items;
    for (size_t i = 0, count = sampler->due.count; i < count;) {
        struct thread_sampling *chosen = due[i++];
        bool shared = i < count && due[i]->core == chosen->core && !sampler->wall;
        double latest = shared ? activity_last_run_ms(&chosen->thread->activity) : 0;
        for (; latest > 0 && i < count && due[i]->core == chosen->core; i++) {
            double last_run = activity_last_run_ms(&due[i]->thread->activity);
            (last_run > latest ? chosen : due[i])->off_core = true;
            if (last_run > latest) {
                latest = last_run;
                chosen = due[i];
            }
        }
        stop_for_sample(chosen);
        if (chosen->core != (uint64_t)sched_getcpu())
            sampler->awake_until_ns = clock_now_ns() + STOP_ARRIVES_NS;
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
        sampling->unwatched &= !sampler->wall;
        if (!sampler->wall)
            sample_wait(sampler, sampling, false);
        else if (sampling->has_place)
            sample_stay(sampler, sampling, now_ns);
        return;
    }
    if (use.arrivals)
        sampling->active_ns = now_ns;
    struct run_state state = read_state(sampler, sampling);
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
        leave_queue(sampling);
        join_queue(sampler, sampling);
    }
}

/* Falling asleep just before a stop arrives would keep the thread waiting for a wakeup. */
static uint64_t next_call(const struct sampler *sampler, uint64_t now_ns)
{
    return now_ns < sampler->awake_until_ns ? now_ns : sampler->next_tick_ns;
}

/* After a long time with no ticks. A thread that was resting because of its deep stack has missed
 * no sample, and is left out. */
static void mark_unwatched(struct sampler *sampler)
{
    struct thread_sampling *sampling;
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        DL_FOREACH(sampler->queues[i].first, sampling)
            sampling->unwatched |= sampling->not_before_ns < sampler->next_tick_ns + UNWATCHED_NS;
}

/* Interrupts the threads that are due. */
static uint64_t tick(void *state, uint64_t now_ns)
{
    struct sampler *sampler = state;
    if (!sampler->period_ns)
        return UINT64_MAX;
    if (now_ns < sampler->next_tick_ns)
        return next_call(sampler, now_ns);
    sample_digest(sampler);
    if (now_ns - sampler->next_tick_ns > UNWATCHED_NS)
        mark_unwatched(sampler);
    bool late = now_ns - sampler->next_tick_ns > LATE_NS;
    bool skipped = late && sampler->late_ticks < MAX_LATE_TICKS;
    sampler->late_ticks = skipped ? sampler->late_ticks + 1 : 0;
    if (!skipped) {
        for (size_t i = 0; i < QUEUE_COUNT; i++)
            poll_queue(sampler, &sampler->queues[i], POLLS[i], now_ns);
        keep_off_busy_cores(sampler, now_ns);
        stop_running_threads(sampler);
    }
    /* Gaps of random length cannot fall into step with periodic work. Counting from when the tick
     * was due keeps the rate. */
    uint64_t gap = (uint64_t)((double)sampler->period_ns * (0.5 + erand48(sampler->random_state)));
    bool behind = late || now_ns - sampler->next_tick_ns > gap / 2;
    sampler->next_tick_ns = (behind ? now_ns : sampler->next_tick_ns) + gap;
    return next_call(sampler, now_ns);
}

static void capture(void *state, struct thread_events *events, enum stop_kind kind)
{
    struct thread_sampling *sampling = find_thread(state, events->thread);
    if (sampling && sampling->awaits_stop)
        sample_capture(state, sampling, kind);
}

static void digest(void *state)
{
    sample_digest(state);
}

static void forget_places(const struct poll_queue *queue)
{
    struct thread_sampling *sampling;
    DL_FOREACH(queue->first, sampling) {
        sampling->has_place = false;
        sampling->blocked_ns = sampling->stayed_ns = 0;
    }
}

static void checkpoint(void *state)
{
    struct sampler *sampler = state;
    sample_digest(sampler);
    timeline_checkpoint(&sampler->timeline);
    locks_write(sampler->locks, false);
    if (!stacks_checkpoint(sampler->stacks))
        return;
    timeline_leave_tree(&sampler->timeline);
    locks_write(sampler->locks, true);
    stacks_empty(sampler->stacks);
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        forget_places(&sampler->queues[i]);
}

static void finish(void *state)
{
    struct sampler *sampler = state;
    if (sampler->missed_ns > NOTABLE_MISS_NS && sampler->missed_ns > sampler->total_ns / 10) {
        AUTO_FREE char *note =
            memory_format("%" PRIu64 " ms of %s time fell between samples, and is in no function. "
                          "Threads ended between two ticks, or ran while cyglaunch was busy.",
                          sampler->missed_ns / NS_PER_MS, sampler->wall ? "wall" : "CPU");
        recording_add_note(sampler->writer, note);
    }
    timeline_finish(&sampler->timeline);
    locks_finish(sampler->locks);
    stacks_finish(sampler->stacks);
    array_free(&sampler->due);
    backtrace_free(&sampler->backtrace);
    free(sampler);
}

struct feature sampler_create(struct frame_writer out, struct replay *replay, uint32_t hz,
                              bool wall, uint64_t *count)
{
    static const struct feature_calls CALLS = {
        .thread_added = add_thread,
        .thread_ended = remove_thread,
        .thread_interrupted = capture,
        .stop_handled = digest,
        .tick = tick,
        .recording_resumed = resume,
        .checkpoint = checkpoint,
        .finish = finish,
    };
    struct sampler *sampler = NEW(struct sampler);
    sampler->writer = out.writer;
    sampler->sample_count = count;
    sampler->period_ns = hz ? NS_PER_S / hz : 0;
    sampler->wall = wall;
    if (hz)
        scheduling_wake_promptly();
    sampler->stacks = stacks_create(out);
    sampler->locks = wall ? locks_create(sampler->stacks, out.writer) : NULL;
    sampler->timeline = (struct timeline){.replay = replay, .stacks = sampler->stacks};
    sampler->follows_waits = wall || replay->timed || replay_keeps_part(replay);
    uint64_t seed = sampler->next_tick_ns = clock_now_ns();
    memcpy(sampler->random_state, &seed, sizeof sampler->random_state);
    return (struct feature){&CALLS, sampler};
}
