#include "launcher/probes/withdraw.h"

#include <sys/ptrace.h>

#include "launcher/modules/code_map.h"
#include "launcher/probes/added_memory.h"
#include "launcher/probes/copies.h"
#include "launcher/probes/lost_probes.h"
#include "launcher/probes/patch.h"
#include "launcher/probes/signal_delivery.h"
#include "launcher/probes/stub_set.h"
#include "launcher/restart/restart.h"

/* A stub stays valid when its site is restored, but an island does not. */
static void move_to_clean_point(struct thread *thread)
{
    delivery_settle_in_stub(thread, false);
    thread_write_registers(thread);
    drain_thread(thread->events);
    if (thread->events->shadow)
        shadow_cut_short(thread->events->shadow);
}

/* The launcher takes a thread off an island before it passes a signal on, so no context is on one.
 */
static void restore_contexts(struct space *space, tid_t tid)
{
    struct stub_set stubs = {.space = space};
    array_each(planting, &space->plantings)
        if (planting->placed.plan)
            array_push(&stubs.plans, planting->placed);
    contexts_find_escaped(space, tid);
    contexts_move(space, stub_set_leave_stub, &stubs);
    array_free(&stubs.plans);
}

static void restore_thread(struct thread *thread)
{
    struct space *space = thread->process->space;
    struct stub_departure departure;
    delivery_leave_stub(thread, false, &departure);
    thread->waits_in_loader = false;
    thread->handlers.count = 0;
    if (registers_ring(thread_registers(thread)) - space->arena->address < space->arena->size)
        registers_set_ring(thread_change_registers(thread), 0);
    thread_write_registers(thread);
    drain_disconnect(thread->events);
}

/* Where the code cannot be restored, the probes stay and must keep working. The thread may be in
 * the middle of one, with a position that only its own ring has room for. */
static void discard_events(struct thread *thread)
{
    struct ring *ring = thread->events->ring;
    drain_disconnect(thread->events);
    if (ring)
        arena_disown_ring(ring);
}

static void note_stuck(struct tracer *tracer, const struct process *process)
{
    AUTO_FREE char *note = memory_format(
        "The probes could not be taken out of process %d, since its code can no longer be written. "
        "It runs on with them, a little more slowly.",
        process->pid);
    recording_add_note(tracer->modules.writer, note);
}

/* After each step here the program is valid, should the launcher be killed. */
void withdraw_probes(struct tracer *tracer, struct thread *any)
{
    struct space *space = any->process->space;
    if (!space->probed)
        return;
    tracer_each_in(thread, tracer, space)
        move_to_clean_point(thread);

    /* A library may have been unmapped since the loader last told of it. */
    code_map_refresh(space->code, any->tid);
    space_forget_unmapped(space);
    /* Patches that are missing in the middle of a move were about to come back. An unwanted
     * process has just been forked, and so is in no move. */
    if (!copies_restore(space, any->tid, any->process->unwanted))
        lost_probes_check(tracer, any);
    bool stuck = false;
    array_each(planting, &space->plantings)
        if (planting->placed.plan && planting->state == PLANTING_PATCHED) {
            bool restored = patch_restore_sites(space, &planting->placed);
            /* The program may rewrite its code during a pause, so it is claimed anew. */
            planting->state = restored ? PLANTING_PLACED : PLANTING_PATCHED;
            stuck |= !restored;
        }
    if (stuck)
        note_stuck(tracer, any->process);
    else
        restore_contexts(space, any->tid);
    tracer_each_in(thread, tracer, space)
        (stuck ? discard_events : restore_thread)(thread);
    space->probed = space->code->follows_loader = stuck;
}

void withdraw_memory(struct thread *any)
{
    INJECTION(injection, any, false);

    if (!any->process->space->probed)
        added_memory_unmap_all(&injection);
}

void withdraw_thread(struct tracer *tracer, struct thread *thread)
{
    if (!thread->process->unwanted)
        tracer_mark_detached(tracer);
    restart_before_detach(thread);
    tracer_end_thread(tracer, thread);
    thread_restart(thread, PTRACE_DETACH, 0);

    tracer_remove_thread(tracer, thread);
}
