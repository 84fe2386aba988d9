#include "launcher/control/all_stop.h"

#include "base/clock.h"
#include "base/kernel.h"
#include "launcher/control/collect.h"
#include "launcher/control/dispatch.h"
#include "launcher/control/probing.h"
#include "launcher/control/seize.h"
#include "launcher/probes/copies.h"
#include "launcher/probes/plant.h"
#include "launcher/probes/stale_probes.h"
#include "launcher/probes/withdraw.h"
#include "launcher/target/procfs.h"
#include "launcher/transparency/forbidden_ticks.h"

/* How long a change waits for the program to finish a copy of its code. */
#define MAX_COPY_WAIT_NS (2 * NS_PER_S)

/* How long a thread that copies code runs before it is looked at again. */
#define COPY_RUN_US 500

/* How long a space stands still for a thread that waits for a disk or a vfork child. */
#define SLOW_STOP_NS (3 * NS_PER_MS)

/* How long it stands still for threads that need a core to get back into their calls. */
#define MAX_REENTRY_NS (100 * NS_PER_MS)

void all_stop_change_all(struct tracer *tracer, enum change_kind kind)
{
    tracer_each(task, tracer) {
        struct probed_space *space = task->probed.space;
        if (task->thread.state != THREAD_EXITING && space->change.kind != kind &&
            pending_change_set(space, kind) && kind == CHANGE_PLACE)
            plant_plan(space, task->thread.tid);
    }
}

void all_stop_note_stop(struct task *task)
{
    task->trap_pending = task->slow_to_stop = task->stops_last = false;
}

/* The process runs on while its memory is searched for saved contexts. */
static bool awaits_contexts(const struct probed_space *space)
{
    return space->change.kind == CHANGE_PLACE && !contexts_are_known(space->target);
}

/* The parent of a vfork child cannot stop until the child has gone on to exec or exit. While a slow
 * thread is awaited the others run, since it may be waiting for one of them. */
bool all_stop_wants(const struct task *task)
{
    const struct probed_space *space = task->probed.space;
    if (space->change.kind == CHANGE_NONE || awaits_contexts(space) ||
        (task->thread.vforked && space->target->users > 1) || task->trap_pending)
        return false;
    return !space->change.awaits_slow_thread || task->was_awaited;
}

/* Looks at the threads that were interrupted and have not stopped. One in an uninterruptible wait
 * is slow. A zombie is a leader that was seized after its exit stop, and reports nothing while
 * other threads live. */
static void find_slow_threads(struct tracer *tracer)
{
    tracer_each(task, tracer) {
        if (task->thread.state != THREAD_RUNNING || !task->thread.interrupted ||
            task->slow_to_stop || task->probed.space->change.kind == CHANGE_NONE)
            continue;
        AUTO_FREE char *status = procfs_read(task->thread.tid, "status", NULL);
        task->slow_to_stop = procfs_state(status) == 'D';
        if (procfs_state(status) == 'Z')
            tracer_end_task(tracer, task);
    }
}

/* An interrupt is reported before a probe's trap or fault that was already on its way. */
static bool has_trap_pending(struct task *task)
{
    struct thread *thread = &task->thread;
    uint64_t possible = forbidden_ticks_may_fault(&task->guarded) ? signal_bit(SIGSEGV) : 0;
    if (probed_space_breakpoint_to(task->probed.space, registers_pc(thread_registers(thread))))
        possible = signal_bit(SIGTRAP);
    if (!possible)
        return false;
    AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
    return procfs_field(status, "SigPnd", 16, 0) & ~thread_signal_mask(thread) & possible;
}

bool all_stop_take(struct task *task)
{
    if (!all_stop_wants(task))
        return false;
    task->trap_pending = has_trap_pending(task);
    if (!task->trap_pending)
        thread_transition(&task->thread, THREAD_EVENT_JOIN_ALL_STOP);
    return !task->trap_pending;
}

/* A thread that has run injected calls for the change is back in THREAD_STOPPED. */
static bool has_joined(const struct task *task)
{
    return task->thread.state == THREAD_IN_ALL_STOP || task->thread.state == THREAD_STOPPED;
}

/* A thread that goes back into a cut call stops at its entry. If the launcher is killed during that
 * stop, the kernel leaves the thread as if a signal were pending, and the call fails with EINTR. So
 * these threads go first, before the others compete for cores and before any slow work. */
static void release_into_calls(struct tracer *tracer, const struct probed_space *space)
{
    AUTO_ARRAY ARRAY(tid_t) released = {0};
    tracer_each_in(task, tracer, space) {
        if (!has_joined(task) || !task->thread.finishes_cut_call)
            continue;
        dispatch_release(tracer, task);
        if (task->thread.state == THREAD_RUNNING)
            array_push(&released, task->thread.tid);
    }
    uint64_t until_ns = clock_now_ns() + MAX_REENTRY_NS;
    struct collected entry;
    array_each(tid, &released)
        if (collect_syscall_stop(*tid, until_ns, &entry))
            dispatch_stop(tracer, entry.tid, entry.stop);
}

static void release_all(struct tracer *tracer, const struct probed_space *space)
{
    if (tracer->attached)
        release_into_calls(tracer, space);
    tracer_each_in(task, tracer, space)
        if (has_joined(task))
            dispatch_release(tracer, task);
}

/* Maps the memory for probes, and writes the stubs while the threads run again. Returns whether the
 * space is ready to be activated. */
static bool place(struct tracer *tracer, struct probed_thread *any)
{
    /* If a pause ended before its probes were out, they are still there, but libraries were not
     * followed meanwhile. So the space starts afresh. */
    struct probed_space *space = any->space;
    withdraw_probes(any);
    struct error *error = space->has_stale_probes ? stale_probes_remove(any) : NULL;
    if (error) {
        plant_note_samples_only(space, any->target->process->command, error);
        return false;
    }
    space->has_stale_probes = false;
    if (!space->wants_probes || tracer->paused || space->active || !plant_place(any))
        return false;
    release_all(tracer, space);
    if (space_memory_is_kept_open(space->target->memory))
        plant_write_stubs(space);
    return true;
}

static void remove_probes(struct probed_thread *any)
{
    withdraw_probes(any);
    withdraw_memory(any);
}

static void detach(struct tracer *tracer, struct task *any)
{
    const struct probed_space *space = any->probed.space;
    bool had_probes = space->active;
    remove_probes(&any->probed);
    if (had_probes)
        FEATURES_CALL(&tracer->features, space_ending, space, &any->thread);
    tracer_each_in(task, tracer, space)
        if (has_joined(task))
            tracer_detach_task(tracer, task);
}

/* Returns the change that must follow. */
static enum change_kind apply(struct tracer *tracer, struct task *any, enum change_kind kind)
{
    struct probed_space *space = any->probed.space;
    switch (kind) {
    case CHANGE_NONE:
        break;
    case CHANGE_PLACE:
        return place(tracer, &any->probed) ? CHANGE_ACTIVATE : CHANGE_NONE;
    case CHANGE_ACTIVATE:
        probing_activate(tracer, any);
        break;
    case CHANGE_WITHDRAW:
        withdraw_probes(&any->probed);
        break;
    case CHANGE_REMOVE:
        remove_probes(&any->probed);
        withdraw_plans(space);
        break;
    case CHANGE_DETACH:
        detach(tracer, any);
        /* A thread of the space that is reported later must be let go too. */
        return CHANGE_DETACH;
    }
    return CHANGE_NONE;
}

static bool awaits_copy(struct probed_space *space)
{
    bool is_copying = false;
    probed_space_each(thread, space)
        is_copying = is_copying || copies_being_made_by(thread);
    uint64_t now_ns = clock_now_ns(),
             ends_ns = space->change.copy_wait_ends_ns ?: now_ns + MAX_COPY_WAIT_NS;
    space->change.copy_wait_ends_ns = is_copying && now_ns < ends_ns ? ends_ns : 0;
    return space->change.copy_wait_ends_ns != 0;
}

static void carry_out_change(struct tracer *tracer, struct task *any)
{
    /* A detach frees the tasks, and with the last of them the space would go. */
    struct probed_space *space = probed_space_share(any->probed.space);
    enum change_kind kind = pending_change_take(space);
    tracer->slow_look_ns = 0;
    tracer_each_in(task, tracer, space)
        task->was_awaited = false;

    /* A thread that has asked for the probes to be removed must not run on before they are. */
    bool is_put_off = kind != CHANGE_REMOVE && awaits_copy(space);
    enum change_kind next = is_put_off ? kind : apply(tracer, any, kind);
    release_all(tracer, space);
    if (is_put_off)
        usleep(COPY_RUN_US);
    pending_change_set(space, next);
    probed_space_release(space);
}

/* Starts a round of `gather`: notes which spaces have a thread that is slow to stop. */
static void note_slow_threads(const struct tracer *tracer)
{
    tracer_each(task, tracer) {
        struct pending_change *change = &task->probed.space->change;
        change->has_unstopped_thread = change->awaits_slow_thread = false;
        change->has_running_thread = false;
    }
    tracer_each(task, tracer)
        if (task->thread.state != THREAD_EXITING && task->slow_to_stop)
            task->probed.space->change.awaits_slow_thread = task->was_awaited = true;
}

/* An interrupt wakes a blocked call, which fails with EINTR if the launcher is killed before it has
 * repaired it. Among running threads, the woken one and the launcher can wait milliseconds for a
 * core. So blocked threads are interrupted only once the others have stopped. */
static void note_blocked_threads(const struct tracer *tracer)
{
    tracer_each(task, tracer) {
        struct thread *thread = &task->thread;
        if (thread->state != THREAD_RUNNING || task->stops_last || !all_stop_wants(task))
            continue;
        task->stops_last = !thread->interrupted && !activity_is_runnable(&thread->activity);
        task->probed.space->change.has_running_thread |= !task->stops_last && !task->slow_to_stop;
    }
}

/* Interrupts the threads that are wanted, and lets go of those that no longer are. Returns a task
 * of a space whose threads have all joined, or NULL. */
static struct task *gather(struct tracer *tracer)
{
    tracer->prober.has_pending_changes = false;
    note_slow_threads(tracer);
    if (tracer->attached)
        note_blocked_threads(tracer);
    tracer_each(task, tracer) {
        struct thread *thread = &task->thread;
        struct pending_change *change = &task->probed.space->change;
        if (change->kind == CHANGE_NONE || thread->state == THREAD_EXITING)
            continue;
        tracer->prober.has_pending_changes = true;
        if (thread->state == THREAD_HELD ||
            (thread->state == THREAD_IN_ALL_STOP && !all_stop_wants(task)))
            dispatch_release(tracer, task);
        if (all_stop_wants(task) && !(task->stops_last && change->has_running_thread) &&
            (thread->state == THREAD_RUNNING || thread->state == THREAD_LISTENING))
            thread_interrupt(thread);
        change->has_unstopped_thread |= thread->state != THREAD_IN_ALL_STOP;
    }
    tracer_each(task, tracer)
        if (task->thread.state == THREAD_IN_ALL_STOP &&
            !task->probed.space->change.has_unstopped_thread)
            return task;
    return NULL;
}

/* A live task of a space whose memory is being searched for saved contexts, or NULL. */
static const struct task *find_searched(const struct tracer *tracer)
{
    if (!tracer->prober.has_pending_changes)
        return NULL;
    tracer_each(task, tracer)
        if (task->thread.state != THREAD_EXITING && awaits_contexts(task->probed.space))
            return task;
    return NULL;
}

bool all_stop_has_work(const struct tracer *tracer)
{
    return find_searched(tracer) != NULL;
}

void all_stop_step(struct tracer *tracer)
{
    const struct task *searched = find_searched(tracer);
    if (searched)
        contexts_search_some(searched->probed.space->target, searched->thread.tid);
    for (struct task *any; tracer->prober.has_pending_changes && (any = gather(tracer));)
        if (!tracer->attached || !seize_missed(tracer, any))
            carry_out_change(tracer, any);
    if (!tracer->prober.has_pending_changes || clock_now_ns() < tracer->slow_look_ns)
        return;
    if (tracer->slow_look_ns)
        find_slow_threads(tracer);
    tracer->slow_look_ns = clock_now_ns() + SLOW_STOP_NS;
}
