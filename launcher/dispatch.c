#include "launcher/dispatch.h"

#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "arch/ticks.h"
#include "launcher/birth.h"
#include "launcher/hiding/delivery.h"
#include "launcher/hiding/forbidden_ticks.h"
#include "launcher/hiding/hot_patching.h"
#include "launcher/hiding/memory_limits.h"
#include "launcher/hiding/own_trap.h"
#include "launcher/hiding/probe_faults.h"
#include "launcher/hiding/restart.h"
#include "launcher/hiding/rivals.h"
#include "launcher/hiding/storm.h"
#include "launcher/log_switch.h"
#include "launcher/probes/lost.h"
#include "launcher/probes/parking.h"
#include "launcher/probes/plant.h"
#include "launcher/rings/waits.h"

static void note_stop_tick(const struct tracer *tracer, struct thread *thread)
{
    const struct delays *delays = &thread->delays;
    if (tracer->replay.timed)
        thread->stopped_at =
            replay_tick_at(&tracer->replay, delays->stopped_ns - delays->stop_cost_ns);
}

/* When a running thread must be interrupted, or UINT64_MAX. */
static uint64_t deadline_of(const struct thread *thread)
{
    return MIN(restart_deadline(thread), storm_deadline(thread));
}

static void resume(struct tracer *tracer, struct thread *thread, int signal)
{
    if (thread->state != THREAD_STOPPED)
        return;
    if (tracer->replay.timed && thread->track) {
        drain_thread(&tracer->drain, thread);
        track_deduct_stop(thread->track,
                          delays_stop_is_free(thread) ? ticks_now() : thread->stopped_at);
    }
    storm_before_resume(tracer, thread);
    if (ring_request(thread->ring) || parking_wants(thread) || own_trap_needs_rest(thread))
        thread_interrupt(thread);
    tracer->next_deadline = MIN(tracer->next_deadline, deadline_of(thread));
    bool sees_syscalls = thread->handlers.count || restart_needs_syscall_stops(thread) ||
                         storm_is_following(thread) || own_trap_is_at_risk(thread) ||
                         thread->locks_memory || thread->process->space->has_rival;
    delays_at_resume(thread);
    thread_restart(thread, sees_syscalls ? PTRACE_SYSCALL : PTRACE_CONT, signal);
    if (delays_resumed_late(thread) && tracer->replay.timed && thread->track)
        track_prolong_stop(thread->track);
}

/* Only here is the thread between two instructions with no signal in hand, so that it can be kept,
 * be moved, or run injected calls. */
static void go_on_from_rest(struct tracer *tracer, struct thread *thread)
{
    if (thread->state == THREAD_STOPPED)
        own_trap_at_rest(thread);
    if (thread->state == THREAD_STOPPED)
        memory_limits_at_rest(thread);
    if (thread->state != THREAD_STOPPED || parking_take(tracer, thread))
        return;
    if (thread->group_stopped && !thread->trap_pending)
        thread_restart(thread, PTRACE_LISTEN, 0);
    else if (!drain_hold(&tracer->drain, thread))
        resume(tracer, thread, 0);
}

void dispatch_release(struct tracer *tracer, struct thread *thread)
{
    thread->state = THREAD_STOPPED;
    go_on_from_rest(tracer, thread);
}

/* The thread's ring has been drained. */
static void answer_without_stop(const struct tracer *tracer, struct thread *thread)
{
    struct ring_header *header = thread->ring->header;
    if (tracer->replay.timed)
        track_deduct(thread->track, header->asked ? ticks_now() - header->asked : 0);
    header->asked = 0;
    __atomic_store_n(&header->request, 0, __ATOMIC_RELEASE);
}

/* A thread that gets a core keeps it until the scheduler's next tick, and so needs a large ring.
 * One that is held needs none. */
static void trade_ring(struct tracer *tracer, struct thread *thread, void (*trade)(struct ring *))
{
    target_addr pc = registers_pc(thread_registers(thread));
    if (ring_request(thread->ring) || !pc || tracer_finds_ring_register_taken(thread))
        return;
    if (!delivery_settle_in_stub(tracer, thread, false) &&
        space_stub_at(thread->process->space, pc))
        return;
    drain_thread(&tracer->drain, thread);
    trade(thread->ring);
    registers_set_ring(thread_change_registers(thread), thread->ring->address);
    thread_write_registers(thread);
}

void dispatch_turn_begins(struct tracer *tracer, struct thread *thread)
{
    if (tracer->drain.turns.waiting)
        trade_ring(tracer, thread, arena_enlarge_ring);
    dispatch_release(tracer, thread);
}

void dispatch_turn_ended(struct tracer *tracer, struct thread *thread)
{
    uint32_t request = ring_request(thread->ring);
    if (thread->state == THREAD_HELD && thread->ring->lender)
        trade_ring(tracer, thread, arena_restore_ring);
    if (thread->state == THREAD_HELD)
        turns_wait(&tracer->drain.turns, thread->ring);
    else if (!request || thread->state != THREAD_RUNNING || thread->interrupted)
        return;
    else if (request - 1 == WATCH_LOADER && plant_at_loader(tracer, thread))
        answer_without_stop(tracer, thread);
    else
        thread_interrupt(thread);
}

static void before_watched_call(struct tracer *tracer, struct thread *thread,
                                struct remote_call call)
{
    if (call.number == SYS_ptrace)
        rivals_before_ptrace(thread);
    else
        memory_limits_at_call(tracer, thread, call);
}

static void answer_request(struct tracer *tracer, struct thread *thread)
{
    uint32_t id = ring_request(thread->ring) - 1;
    thread->ring->header->request = 0;
    if (thread->ring->header->asked)
        thread->stopped_at = thread->ring->header->asked;
    if (!delivery_settle_in_stub(tracer, thread, true))
        return;
    if (id == WATCH_LOADER)
        plant_at_loader(tracer, thread);
    else if (id == WATCH_LOG_SWITCH)
        log_switch_answer(tracer, thread);
    else if (id == WATCH_UNPROTECT)
        hot_patching_at_unprotect(tracer, thread);
    else if (id <= WATCH_SYSCALL_FUNCTION)
        before_watched_call(tracer, thread, watches_read_call(thread_registers(thread), id));
}

static void at_rest(struct tracer *tracer, struct thread *thread, bool newborn, bool group_stop)
{
    bool was_group_stopped = thread->group_stopped;
    thread->group_stopped = group_stop;
    if (newborn) {
        birth_first_stop(tracer, thread);
    } else if (thread->delivering && delivery_complete(tracer, thread)) {
        restart_at_handler(thread);
    } else if (group_stop) {
        restart_before_signal(thread);
    } else if (!was_group_stopped) {
        restart_after_stop(thread);
    }
    if (ring_request(thread->ring) && !group_stop)
        answer_request(tracer, thread);
    go_on_from_rest(tracer, thread);
}

static bool take_breakpoint(struct thread *thread, const siginfo_t *info)
{
    if (info->si_signo != SIGTRAP || !own_trap_may_be_breakpoint(thread, info))
        return false;
    target_addr stub =
        space_breakpoint_to(thread->process->space, registers_pc(thread_registers(thread)));
    if (stub)
        registers_set_pc(thread_change_registers(thread), stub);
    return stub != 0;
}

static void at_signal(struct tracer *tracer, struct thread *thread, int signal)
{
    siginfo_t info;
    thread_signal_info(thread, &info);
    if (take_breakpoint(thread, &info)) {
        signal = own_trap_after_breakpoint(thread, &info);
    } else if (probe_faults_absorb(tracer, thread, &info) ||
               forbidden_ticks_take_fault(tracer, thread, &info)) {
        signal = 0;
    } else {
        if (signal == SIGTRAP)
            own_trap_delivered(thread);
        storm_at_signal(thread, &info);
        delivery_begin(tracer, thread, &info);
    }
    resume(tracer, thread, signal);
}

static void at_syscall(struct tracer *tracer, struct thread *thread, bool interrupted)
{
    bool entering = thread_enters_syscall(thread);
    restart_at_syscall(thread, entering, interrupted);
    if (entering) {
        delivery_at_syscall(tracer, thread);
        if (!rivals_at_syscall(tracer, thread))
            return;
    } else {
        own_trap_after_syscall(thread);
        rivals_after_syscall(thread);
        if (thread->locks_memory)
            thread_interrupt(thread);
    }
    resume(tracer, thread, 0);
}

static void add_child(struct tracer *tracer, struct thread *parent, tid_t tid)
{
    struct stop first;
    struct thread *child = birth_add_child(tracer, parent, tid, &first);
    storm_inherit(tracer_find(tracer, tid), parent);
    if (child) {
        storm_restore_mask(child);
        child->state = THREAD_STOPPED;
        note_stop_tick(tracer, child);
        at_rest(tracer, child, true, first.kind == STOP_GROUP);
    }
}

/* A parent that was killed is not resumed, since that might pass over its exit stop. */
static void at_clone(struct tracer *tracer, struct thread *thread)
{
    tid_t child = birth_announced(thread);
    if (!child) {
        thread->state = THREAD_RUNNING;
        return;
    }
    add_child(tracer, thread, child);
    resume(tracer, thread, 0);
}

static void at_exit(struct tracer *tracer, struct thread *thread)
{
    tid_t child = birth_unannounced(tracer, thread);
    if (child)
        add_child(tracer, thread, child);
    lost_probes_check_at_exit(tracer, thread);
    tracer_end_thread(tracer, thread);
    ptrace(PTRACE_CONT, thread->tid, NULL, NULL);
}

static void dispatch_to(struct tracer *tracer, struct thread *thread, struct stop stop)
{
    bool newborn = thread->state == THREAD_NEWBORN, asked = thread->interrupted;
    thread->registers_read = thread->registers_changed = false;
    if (thread->state != THREAD_EXITING) {
        delays_at_stop(&tracer->delay_costs, thread, stop.kind, ring_take_spins(thread->ring));
        note_stop_tick(tracer, thread);
        thread->state = THREAD_STOPPED;
    }
    storm_at_stop(thread, stop);

    /* Any stop uses up a pending interrupt. */
    thread->interrupted = thread->trap_pending = thread->slow_to_stop = false;
    if (asked && !newborn && !thread->delivering && stop.kind != STOP_EXITING)
        sampler_capture(tracer->sampler, thread, stop.kind);

    switch (stop.kind) {
    case STOP_INTERRUPT:
    case STOP_GROUP:
        at_rest(tracer, thread, newborn, stop.kind == STOP_GROUP);
        break;
    case STOP_SIGNAL:
        at_signal(tracer, thread, stop.signal);
        break;
    case STOP_SYSCALL:
        at_syscall(tracer, thread, asked);
        break;
    case STOP_CLONE:
        at_clone(tracer, thread);
        break;
    default:
        at_exit(tracer, thread);
        break;
    }
    sampler_digest(tracer->sampler);
}

static void dispatch_unknown(struct tracer *tracer, tid_t tid, struct stop stop)
{
    if (stop.kind == STOP_INTERRUPT || stop.kind == STOP_GROUP)
        array_push(&tracer->unclaimed, (struct unclaimed){tid, stop});
    else if (stop.kind == STOP_DIED)
        birth_forget(tracer, tid);
    else
        ptrace(PTRACE_CONT, tid, NULL, NULL);
}

void dispatch_stop(struct tracer *tracer, tid_t tid, struct stop stop)
{
    struct thread *thread = tracer_find(tracer, tid);
    if (stop.kind == STOP_EXEC) {
        uint64_t stopped_ns = clock_now_ns();
        thread = birth_at_exec(tracer, tid);
        if (thread) {
            thread->delays.stopped_ns = stopped_ns;
            note_stop_tick(tracer, thread);
            resume(tracer, thread, 0);
        }
    } else if (!thread) {
        dispatch_unknown(tracer, tid, stop);
    } else if (stop.kind == STOP_DIED) {
        tracer_remove_thread(tracer, thread);
    } else {
        dispatch_to(tracer, thread, stop);
    }
}

uint64_t dispatch_deadlines(struct tracer *tracer, uint64_t now_ns)
{
    if (now_ns < tracer->next_deadline)
        return tracer->next_deadline;
    tracer->next_deadline = UINT64_MAX;
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next) {
        if (thread->state != THREAD_RUNNING)
            continue;
        uint64_t deadline = deadline_of(thread);
        if (deadline <= now_ns)
            thread_interrupt(thread);
        else
            tracer->next_deadline = MIN(tracer->next_deadline, deadline);
    }
    return tracer->next_deadline;
}
