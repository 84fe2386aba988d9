#include "launcher/control/dispatch.h"

#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "launcher/control/all_stop.h"
#include "launcher/control/collect.h"
#include "launcher/control/lifecycle.h"
#include "launcher/control/probing.h"
#include "launcher/drain/thread_clock.h"
#include "launcher/probes/hot_patching.h"
#include "launcher/probes/lost_probes.h"
#include "launcher/probes/signal_delivery.h"
#include "launcher/transparency/guards.h"
#include "launcher/transparency/memory_limits.h"
#include "launcher/transparency/other_tracers.h"
#include "launcher/transparency/privileges.h"
#include "launcher/transparency/signal_storm.h"

static bool has_request(const struct task *task)
{
    return ring_has_request(task->probed.events->ring);
}

/* When a running thread must be interrupted, or UINT64_MAX. */
static uint64_t deadline_of(const struct task *task)
{
    return MIN(restart_deadline(task->restart), guards_deadline(&task->guarded));
}

static void resume(struct tracer *tracer, struct task *task, int signal)
{
    struct thread *thread = &task->thread;
    if (thread->state != THREAD_STOPPED)
        return;
    thread_clock_before_resume(task->probed.events);
    struct resume_needs needs = guards_before_resume(&task->guarded);
    if (needs.rest || has_request(task) || probed_thread_lacks_counters(&task->probed) ||
        all_stop_wants(task) || throttle_awaits_rival(task->probed.events))
        thread_interrupt(thread);
    tracer->next_deadline = MIN(tracer->next_deadline, deadline_of(task));
    bool sees_syscalls = needs.syscall_stops || restart_needs_syscall_stops(task->restart) ||
                         delivery_needs_syscall_stops(&task->probed) ||
                         registers_need_syscall_stops(&thread->history);
    delays_at_resume(thread);
    /* If another thread has ended the process during this stop, resuming would end the exit stop
     * instead, and features would never see it. */
    if (thread->process->thread_count > 1 && collect_has_exit_stop(thread->tid)) {
        thread_transition(thread, THREAD_EVENT_RESUME);
        return;
    }
    thread_restart(thread, sees_syscalls ? PTRACE_SYSCALL : PTRACE_CONT, signal);
    if (delays_resumed_late(thread))
        thread_clock_resumed_late(task->probed.events);
}

/* Only at rest is the thread between two instructions with no signal in hand, so that it can be
 * kept, be moved, or run injected calls. */
static void go_on_from_rest(struct tracer *tracer, struct task *task)
{
    probed_thread_fit_counters(&task->probed);
    guards_at_rest(&task->guarded);
    if (task->thread.state != THREAD_STOPPED || all_stop_take(task))
        return;
    if (task->thread.group_stopped && !task->trap_pending)
        thread_restart(&task->thread, PTRACE_LISTEN, 0);
    else if (!drain_hold(task->probed.events))
        resume(tracer, task, 0);
}

void dispatch_release(struct tracer *tracer, struct task *task)
{
    thread_transition(&task->thread, THREAD_EVENT_RELEASE);
    go_on_from_rest(tracer, task);
}

/* A thread that gets a core keeps it until the scheduler's next tick, and so needs a large ring.
 * One that is held needs none. */
static void swap_ring(struct probed_thread *thread, void (*swap)(struct ring *))
{
    struct ring *ring = thread->events->ring;
    target_addr pc = registers_pc(thread_registers(thread->target));
    if (ring_has_request(ring) || !pc || probed_thread_has_lost_ring_register(thread))
        return;
    if (!probed_thread_settle_in_stub(thread, false) && probed_space_stub_at(thread->space, pc))
        return;
    drain_thread(thread->events);
    swap(ring);
    registers_set_ring(thread_change_registers(thread->target), ring->address);
    thread_write_registers(thread->target);
}

void dispatch_admit(struct tracer *tracer, struct task *task)
{
    const struct ring *ring = task->probed.events->ring;
    if (!ring->spare && (tracer->drain.throttle.waiting || ring->segments < ARENA_LARGE_RING))
        swap_ring(&task->probed, arena_enlarge_ring);
    dispatch_release(tracer, task);
}

/* Whether the request was one of the counters' runtime, which has now been dealt with. */
static bool serve_counters(struct task *task, uint32_t id)
{
    return task->probed.counters &&
           thread_counters_serve(task->probed.counters, task->thread.tid, id);
}

/* The counters' requests can be answered while the thread runs, and so can the loader's if it has
 * nothing new to probe. The others are answered at the stop that follows. */
static void answer_running(struct tracer *tracer, struct task *task)
{
    struct thread_events *events = task->probed.events;
    uint32_t id = ring_request_id(events->ring);
    if (serve_counters(task, id) || (id == WATCH_LOADER && probing_at_loader(tracer, task))) {
        thread_clock_before_answer(events);
        ring_answer(events->ring);
    } else {
        thread_interrupt(&task->thread);
    }
}

void dispatch_after_drain(struct tracer *tracer, struct task *task)
{
    struct thread_events *events = task->probed.events;
    if (task->thread.state == THREAD_HELD) {
        if (events->ring->spare && tracer->drain.throttle.waiting)
            swap_ring(&task->probed, arena_restore_ring);
        throttle_wait(&tracer->drain.throttle, events);
    } else if (has_request(task) && task->thread.state == THREAD_RUNNING &&
               !task->thread.interrupted) {
        answer_running(tracer, task);
    }
}

static void before_watched_call(const struct tracer *tracer, struct guarded_thread *thread,
                                struct remote_call call)
{
    struct task *named = tracer_find(tracer, (tid_t)call.arguments[0]);
    if (call.number == SYS_ptrace)
        other_tracers_before_ptrace(thread, call.arguments[0]);
    else
        memory_limits_at_call(thread, call, named ? &named->guarded : NULL);
}

static void answer_at_rest(struct tracer *tracer, struct task *task)
{
    struct thread_events *events = task->probed.events;
    uint32_t id = ring_request_id(events->ring);
    thread_clock_at_request(events);
    bool is_served = serve_counters(task, id);
    ring_answer(events->ring);
    if (is_served || !probed_thread_settle_in_stub(&task->probed, true))
        return;
    if (id == WATCH_LOADER)
        probing_at_loader(tracer, task);
    else if (id >= WATCH_FIRST_RESERVED)
        FEATURES_CALL(&tracer->features, request, events, id);
    else if (id == WATCH_UNPROTECT)
        hot_patching_at_unprotect(&task->probed);
    else if (id == WATCH_EXEC && privileges_need_untraced_exec(&task->thread))
        other_tracers_expect_exec(&task->guarded);
    else if (watches_is_tracer_call(id))
        other_tracers_expect_call(&task->guarded);
    else if (id <= WATCH_SYSCALL_FUNCTION)
        before_watched_call(tracer, &task->guarded,
                            watches_read_call(thread_registers(&task->thread), id));
}

static void at_rest(struct tracer *tracer, struct task *task, bool newborn, bool group_stop)
{
    bool was_group_stopped = task->thread.group_stopped;
    task->thread.group_stopped = group_stop;
    if (newborn)
        lifecycle_first_stop(tracer, task);
    else if (task->probed.delivering && delivery_complete(&task->probed))
        restart_at_handler(task->restart);
    else if (group_stop)
        restart_before_signal(task->restart);
    else if (!was_group_stopped)
        restart_after_stop(task->restart);
    if (has_request(task) && !group_stop)
        answer_at_rest(tracer, task);
    go_on_from_rest(tracer, task);
}

static void at_signal(struct tracer *tracer, struct task *task, int signal)
{
    siginfo_t info;
    thread_signal_info(&task->thread, &info);
    if (restart_absorbs_signal(task->restart, signal)) {
        signal = 0;
    } else if (!guards_absorb_signal(&task->guarded, &info, &signal)) {
        guards_before_delivery(&task->guarded, &info);
        restart_before_signal(task->restart);
        delivery_begin(&task->probed, &info);
        FEATURES_CALL(&tracer->features, signal_delivered, &task->probed, &info);
        thread_before_signal(&task->thread, signal);
    }
    resume(tracer, task, signal);
}

/* Whether the system call that the thread is entering can be made only once it is detached. */
static bool must_detach_for_call(const struct tracer *tracer, struct task *task)
{
    tid_t tid = other_tracers_claimed_by_call(&task->guarded);
    const struct task *claimed = tid ? tracer_find(tracer, tid) : NULL;
    return claimed && claimed->thread.state != THREAD_EXITING &&
           other_tracers_make_way(&task->guarded, &claimed->probed);
}

static void at_syscall(struct tracer *tracer, struct task *task, bool interrupted)
{
    bool entering = thread_enters_syscall(&task->thread);
    restart_at_syscall(task->restart, entering, interrupted);
    if (entering)
        delivery_at_syscall(&task->probed);
    else
        guards_after_syscall(&task->guarded);
    if (entering && must_detach_for_call(tracer, task))
        tracer_detach_task(tracer, task);
    else
        resume(tracer, task, 0);
}

static void add_child(struct tracer *tracer, struct task *parent, tid_t tid)
{
    struct task *child = lifecycle_add_child(tracer, parent, tid);
    if (!child)
        return;
    storm_inherit(&child->guarded, &parent->guarded);
    other_tracers_inherit(&child->guarded, &parent->guarded);
    struct stop first;
    if (!lifecycle_claim_stop(tracer, tid, &first))
        return;
    storm_restore_mask(&child->guarded);
    thread_transition(&child->thread, THREAD_EVENT_STOP);
    thread_clock_at_stop(child->probed.events);
    at_rest(tracer, child, true, first.kind == STOP_GROUP);
}

/* A parent that was killed is not resumed, since that might pass over its exit stop. */
static void at_clone(struct tracer *tracer, struct task *task)
{
    tid_t child = lifecycle_announced(&task->thread);
    if (!child) {
        thread_transition(&task->thread, THREAD_EVENT_RESUME);
        return;
    }
    add_child(tracer, task, child);
    resume(tracer, task, 0);
}

static void at_exit(struct tracer *tracer, struct task *task)
{
    tid_t child = lifecycle_unannounced(tracer, &task->thread);
    if (child)
        add_child(tracer, task, child);
    lost_probes_check_at_exit(&task->probed);
    if (task->thread.state != THREAD_EXITING) {
        FEATURES_CALL(&tracer->features, thread_exiting, &task->probed);
        tracer_end_task(tracer, task);
        if (task->probed.space->active && !task->probed.space->threads)
            FEATURES_CALL(&tracer->features, space_ending, task->probed.space, &task->thread);
    }
    ptrace(PTRACE_CONT, task->thread.tid, NULL, NULL);
}

static void at_exec(struct tracer *tracer, pid_t pid)
{
    uint64_t stopped_ns = clock_now_ns();
    struct task *task = lifecycle_at_exec(tracer, pid);
    if (!task)
        return;
    task->thread.delays.stopped_ns = stopped_ns;
    thread_clock_at_stop(task->probed.events);
    resume(tracer, task, 0);
}

static void tell_clock_where(struct probed_thread *thread)
{
    if (probed_thread_is_logging(thread))
        thread_clock_in_probe(thread->events);
    else if (!probed_space_stub_at(thread->space, registers_pc(thread_registers(thread->target))))
        thread_clock_in_program(thread->events);
}

/* What has to be done at a stop of any kind, before it is handled. */
static void note_stop(struct tracer *tracer, struct task *task, struct stop stop)
{
    struct thread *thread = &task->thread;
    thread->registers_read = thread->registers_changed = false;
    if (thread->state != THREAD_EXITING) {
        delays_at_stop(&tracer->delay_costs, thread, stop.kind,
                       ring_take_spins(task->probed.events->ring));
        thread_clock_at_stop(task->probed.events);
    }
    thread_transition(thread, THREAD_EVENT_STOP);
    if (stop.kind == STOP_INTERRUPT && thread_has_clock(task->probed.events))
        tell_clock_where(&task->probed);
    guards_at_stop(&task->guarded, stop);
    all_stop_note_stop(task);

    /* Any stop uses up a pending interrupt. */
    thread->interrupted = false;
}

static void dispatch_to(struct tracer *tracer, struct task *task, struct stop stop)
{
    bool newborn = task->thread.state == THREAD_NEWBORN, asked = task->thread.interrupted;
    note_stop(tracer, task, stop);
    if (asked && !newborn && !task->probed.delivering && stop.kind != STOP_EXITING)
        FEATURES_CALL(&tracer->features, thread_interrupted, task->probed.events, stop.kind);

    switch (stop.kind) {
    case STOP_INTERRUPT:
    case STOP_GROUP:
        at_rest(tracer, task, newborn, stop.kind == STOP_GROUP);
        break;
    case STOP_SIGNAL:
        at_signal(tracer, task, stop.signal);
        break;
    case STOP_SYSCALL:
        at_syscall(tracer, task, asked);
        break;
    case STOP_CLONE:
        at_clone(tracer, task);
        break;
    default:
        at_exit(tracer, task);
        break;
    }
    FEATURES_CALL(&tracer->features, stop_handled);
}

void dispatch_stop(struct tracer *tracer, tid_t tid, struct stop stop)
{
    struct task *task = tracer_find(tracer, tid);
    if (stop.kind == STOP_EXEC)
        at_exec(tracer, tid);
    else if (!task)
        lifecycle_at_unknown_stop(tracer, tid, stop);
    else if (stop.kind == STOP_DIED)
        tracer_remove_task(tracer, task);
    else
        dispatch_to(tracer, task, stop);
}

uint64_t dispatch_deadlines(struct tracer *tracer, uint64_t now_ns)
{
    if (now_ns < tracer->next_deadline)
        return tracer->next_deadline;
    tracer->next_deadline = UINT64_MAX;
    tracer_each(task, tracer) {
        if (task->thread.state != THREAD_RUNNING)
            continue;
        uint64_t deadline = deadline_of(task);
        if (deadline <= now_ns)
            thread_interrupt(&task->thread);
        else
            tracer->next_deadline = MIN(tracer->next_deadline, deadline);
    }
    return tracer->next_deadline;
}
