#include "launcher/features/sampling/sampling.h"

#include <inttypes.h>

#include "base/clock.h"
#include "launcher/features/sampling/tick.h"
#include "launcher/host/scheduling.h"

/* Time that no sample saw gets a note if it is over this, and over a tenth of the rest. */
#define NOTABLE_MISS_NS (50 * NS_PER_MS)

/* Forgets the time that the thread has used so far, so that no sample is charged with it. */
static void start_afresh(const struct sampler *sampler, struct thread_sampling *sampling)
{
    if (sampler->period_ns && sampling->thread->state != THREAD_NEWBORN)
        sampling->seen = activity_cpu_use(&sampling->thread->activity);
    sampling->polled_ns = clock_now_ns();
    sampling->charged_ns = sampler->wall ? sampling->polled_ns : sampling->seen.ns;
    sampling->blocked_ns = sampling->place_arrival = sampling->stayed_ns = sampling->unwatched_ns =
        0;
    sampling->has_place = sampling->off_core = false;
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
    tick_join_queue(sampler, sampling);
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
    tick_read_state(sampler, sampling);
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
    tick_leave_queue(sampling);
    HASH_DEL(sampler->threads, sampling);
    free(sampling);
}

static uint64_t tick(void *state, uint64_t now_ns)
{
    return tick_if_due(state, now_ns);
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
    array_free(&sampler->to_preempt);
    preemption_free(&sampler->preemption);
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
    sampler->may_preempt = !replay->timed && !replay->stamped;
    uint64_t seed = sampler->next_tick_ns = clock_now_ns();
    memcpy(sampler->random_state, &seed, sizeof sampler->random_state);
    return (struct feature){&CALLS, sampler};
}
