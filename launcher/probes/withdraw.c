#include "launcher/probes/withdraw.h"

#include "launcher/probes/added_memory.h"
#include "launcher/probes/copies.h"
#include "launcher/probes/in_progress.h"
#include "launcher/probes/lost_probes.h"
#include "launcher/probes/patch.h"
#include "launcher/probes/stub_set.h"

/* Takes the thread off an island, which the restoring of the code overwrites, and out of any event
 * that it is writing. It may stay in a stub, since those remain valid. */
static void move_to_clean_point(struct probed_thread *thread)
{
    in_progress_infer_returns(thread);
    probed_thread_settle_in_stub(thread, false);
    thread_write_registers(thread->target);
    drain_thread(thread->events);
}

/* Takes the saved contexts out of the stubs. None is on an island, since the launcher takes a
 * thread off one before it passes a signal on. */
static void restore_contexts(struct probed_space *space, tid_t tid)
{
    struct stub_set stubs = {.space = space->target};
    array_each(probed, &space->modules)
        if (probed->placed.plan)
            array_push(&stubs.plans, probed->placed);
    contexts_find_escaped(space->target, tid);
    contexts_move(space->target, stub_set_leave_stub, &stubs);
    array_free(&stubs.plans);
}

static void restore_thread(struct probed_thread *thread)
{
    struct probed_space *space = thread->space;
    struct stub_departure departure;
    probed_thread_leave_stub(thread, false, &departure);
    thread->waits_in_loader = false;
    thread->handlers.count = 0;
    if (registers_ring(thread_registers(thread->target)) - space->arena->address <
        space->arena->size)
        registers_set_ring(thread_change_registers(thread->target), 0);
    thread_write_registers(thread->target);
    probed_thread_disconnect(thread);
}

/* Where the code cannot be restored, the probes stay and must keep working. The thread may be in
 * the middle of one, with a position that only its own ring has room for. */
static void discard_events(struct probed_thread *thread)
{
    struct ring *ring = thread->events->ring;
    probed_thread_disconnect(thread);
    if (ring)
        arena_disown_ring(ring);
}

static void note_stuck(const struct probed_thread *any)
{
    AUTO_FREE char *note = memory_format(
        "The probes could not be taken out of process %d, since its code can no longer be written. "
        "It runs on with them, a little more slowly.",
        any->target->process->pid);
    recording_add_note(any->space->prober->writer, note);
}

/* After each step here the program is valid, should the launcher be killed. */
void withdraw_probes(struct probed_thread *any)
{
    struct probed_space *space = any->space;
    if (!space->active)
        return;
    probed_space_each(thread, space)
        move_to_clean_point(thread);

    /* A library may have been unmapped since the loader last told of it. */
    code_map_refresh(space->code, any->target->tid);
    probed_space_forget_unmapped(space);
    /* If a copy of patched code is found, the program is in the middle of moving its code, and
     * patches that are missing do not count as lost. An unwanted process has just been forked, and
     * so is in no move. */
    if (!copies_restore(space, any->target->tid, any->target->process->unwanted))
        lost_probes_check(any);
    bool stuck = false;
    array_each(probed, &space->modules)
        if (probed->placed.plan && probed->state == PROBES_PATCHED) {
            bool restored = patch_restore_sites(space->target, &probed->placed);
            /* The program may rewrite its code during a pause, so it is claimed anew. */
            probed->state = restored ? PROBES_PLACED : PROBES_PATCHED;
            stuck |= !restored;
        }
    if (stuck)
        note_stuck(any);
    else
        restore_contexts(space, any->target->tid);
    probed_space_each(thread, space)
        (stuck ? discard_events : restore_thread)(thread);
    probed_space_set_active(space, stuck);
}

void withdraw_memory(struct probed_thread *any)
{
    INJECTION(injection, any->target, false);
    if (!any->space->active)
        added_memory_unmap_all(any->space, &injection);
}

void withdraw_plans(struct probed_space *space)
{
    array_each(probed, &space->modules)
        if (!space->active)
            probed->placed.plan = NULL;
}
