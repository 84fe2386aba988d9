#include "launcher/probes/withdraw.h"

#include <sys/ptrace.h>

#include "arch/signal_frame.h"
#include "launcher/hiding/delivery.h"
#include "launcher/hiding/restart.h"
#include "launcher/probes/copies.h"
#include "launcher/probes/lost.h"
#include "launcher/probes/patch.h"
#include "launcher/probes/target_memory.h"

/* A stub stays valid when its site is restored, but an island does not. */
static void move_to_clean_point(struct tracer *tracer, struct thread *thread)
{
    delivery_settle_in_stub(tracer, thread, false);
    thread_write_registers(thread);
    drain_thread(&tracer->drain, thread);
    if (thread->track)
        track_cut_short(thread->track);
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
    thread->waits_in_loader = false;
    restore_handler_frames(space, thread);
    if (registers_ring(thread_registers(thread)) - space->arena->address < space->arena->size)
        registers_set_ring(thread_change_registers(thread), 0);
    thread_write_registers(thread);
    tracer_disconnect(tracer, thread);
}

/* Where the code cannot be restored, the probes stay and must keep working. The thread may be in
 * the middle of one, with a position that only its own ring has room for. */
static void discard_events(struct tracer *tracer, struct thread *thread)
{
    struct ring *ring = thread->ring;
    tracer_disconnect(tracer, thread);
    if (ring)
        arena_disown_ring(ring);
}

/* After each step here the program is valid, should the launcher be killed. */
void withdraw_probes(struct tracer *tracer, struct thread *any)
{
    struct space *space = any->process->space;
    if (!space->probed)
        return;
    tracer_each_in(thread, tracer, space)
        move_to_clean_point(tracer, thread);

    /* A library may have been unmapped since the loader last told of it. */
    space_refresh(space, any->tid);
    space_forget_unmapped(space);
    lost_probes_check(tracer, any);
    copies_restore(space, any->tid);
    bool stuck = false;
    array_each(planting, &space->plantings)
        if (planting->placed.plan && planting->state == PLANTING_PATCHED) {
            bool restored = patch_restore_sites(space, planting);
            /* The program may rewrite its code during a pause, so it is claimed anew. */
            planting->state = restored ? PLANTING_PLACED : PLANTING_PATCHED;
            stuck |= !restored;
        }
    tracer_each_in(thread, tracer, space)
        (stuck ? discard_events : restore_thread)(tracer, thread);
    space->probed = stuck;
}

void withdraw_memory(struct thread *any)
{
    INJECTION(injection, any, false);

    if (!any->process->space->probed)
        target_unmap_all(&injection);
}

void withdraw_thread(struct tracer *tracer, struct thread *thread)
{
    if (!thread->process->unwanted)
        tracer_mark_detached(tracer);
    restart_before_signal(thread);
    tracer_end_thread(tracer, thread);
    thread_restart(thread, PTRACE_DETACH, 0);
    thread->state = THREAD_EXITING;
    tracer_remove_thread(tracer, thread);
}
