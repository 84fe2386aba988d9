#include "launcher/withdraw.h"

#include <sys/ptrace.h>

#include "arch/signal_frame.h"
#include "base/kernel.h"
#include "launcher/delivery.h"
#include "launcher/dispatch.h"
#include "launcher/patch.h"
#include "launcher/procfs.h"
#include "launcher/restart.h"
#include "launcher/target_memory.h"

void withdraw_from_all(struct tracer *tracer)
{
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next)
        thread->process->space->fate = SPACE_DETACHED;
    tracer->withdrawing = true;
}

/* The parent of a vfork child cannot stop until the child has gone on to exec or exit. */
bool withdraw_wants(const struct thread *thread)
{
    const struct space *space = thread->process->space;
    return space->fate != SPACE_STAYS && !(thread->vforked && space->users > 1);
}

/* An interrupt is reported before a trap that was already on its way. */
static bool has_trap_pending(struct thread *thread)
{
    target_addr site = registers_pc(thread_registers(thread)) - BREAKPOINT_SIZE;
    const struct placed_plan *placed = space_plan_at(thread->process->space, site);
    if (!placed || plan_breakpoint_at(placed->plan, site - placed->bias) == NO_INDEX)
        return false;
    AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
    return procfs_field(status, "SigPnd", 16, 0) & ~thread_signal_mask(thread) &
           signal_bit(SIGTRAP);
}

bool withdraw_can_park(struct thread *thread)
{
    thread->trap_pending = withdraw_wants(thread) && has_trap_pending(thread);
    return withdraw_wants(thread) && !thread->trap_pending;
}

void withdraw_park(struct tracer *tracer, struct thread *thread)
{
    thread->state = THREAD_PARKED;
    tracer->withdrawing = true;
}

/* A stub stays valid when its site is restored, but an island does not. */
static void move_to_clean_point(struct tracer *tracer, struct thread *thread)
{
    struct stub_departure departure;
    if (delivery_leave_stub(tracer, thread, false, &departure))
        registers_set_pc(thread_change_registers(thread), departure.resume);
    thread_write_registers(thread);
}

static void restore_handler_frames(struct space *space, struct thread *thread)
{
    array_each(handler, &thread->handlers) {
        struct registers saved = {0};
        target_addr pc;
        if (!space_read(space, handler->frame + SIGNAL_FRAME_PC, &pc, sizeof pc) ||
            pc != handler->resume)
            continue;
        registers_set_pc(&saved, pc);
        const struct placed_plan *placed = space_stub_at(space, pc);
        struct stub_departure departure;
        if (placed && stub_leave(placed, &saved, space_read, space, false, &departure)) {
            pc = registers_pc(&saved);
            space_write(space, handler->frame + SIGNAL_FRAME_PC, &pc, sizeof pc);
        }
    }
    thread->handlers.count = 0;
}

static void restore_thread(struct tracer *tracer, struct thread *thread)
{
    struct space *space = thread->process->space;
    struct stub_departure departure;
    delivery_leave_stub(tracer, thread, false, &departure);
    restore_handler_frames(space, thread);
    if (registers_ring(thread_registers(thread)) - space->arena->address < space->arena->size)
        registers_set_ring(thread_change_registers(thread), 0);
    thread_write_registers(thread);
    tracer_disconnect(tracer, thread);
}

/* After each step here the program is valid, should the launcher be killed. */
static void remove_probes(struct tracer *tracer, struct thread *any)
{
    struct space *space = any->process->space;
    tracer_each_in(thread, tracer, space)
        move_to_clean_point(tracer, thread);

    /* A library may have been unmapped since the loader last told of it. */
    space_refresh(space, any->tid);
    space_forget_unmapped(space);
    array_each(planting, &space->plantings)
        if (planting->placed.plan)
            patch_restore_sites(space, planting);
    tracer_each_in(thread, tracer, space)
        restore_thread(tracer, thread);
    space->plantings.count = 0;

    INJECTION(injection, any, false);
    target_unmap_all(&injection);
}

static void detach(struct tracer *tracer, struct thread *thread)
{
    restart_before_signal(thread);
    tracer_end_thread(tracer, thread);
    thread_restart(thread, PTRACE_DETACH, 0);
    thread->state = THREAD_EXITING;
    tracer_remove_thread(tracer, thread);
}

static void carry_out_fate(struct tracer *tracer, struct thread *any)
{
    struct space *space = any->process->space;
    if (space->arena) {
        any->state = THREAD_STOPPED;
        remove_probes(tracer, any);
    }
    enum space_fate fate = space->fate;
    space->fate = SPACE_STAYS;
    space->users++;
    tracer_each_in(thread, tracer, space) {
        if (thread->state == THREAD_RUNNING) /* Killed during the injection. */
            continue;
        if (fate == SPACE_DETACHED)
            detach(tracer, thread);
        else
            dispatch_release(tracer, thread);
    }
    space->fate = fate == SPACE_DETACHED ? fate : SPACE_STAYS;
    space_release(space);
}

/* Returns a parked thread of a space that has no other kind, or NULL. */
static struct thread *gather(struct tracer *tracer)
{
    tracer->withdrawing = false;
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next)
        thread->process->space->is_waiting = false;
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next) {
        if (thread->process->space->fate == SPACE_STAYS || thread->state == THREAD_EXITING)
            continue;
        tracer->withdrawing = true;
        if (thread->state == THREAD_HELD)
            dispatch_release(tracer, thread);
        if (withdraw_wants(thread) && !thread->trap_pending &&
            (thread->state == THREAD_RUNNING || thread->state == THREAD_LISTENING))
            thread_interrupt(thread);
        thread->process->space->is_waiting |= thread->state != THREAD_PARKED;
    }
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next)
        if (thread->state == THREAD_PARKED && !thread->process->space->is_waiting)
            return thread;
    return NULL;
}

void withdraw_step(struct tracer *tracer)
{
    for (struct thread *thread; tracer->withdrawing && (thread = gather(tracer));)
        carry_out_fate(tracer, thread);
}
