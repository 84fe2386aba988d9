#include "launcher/control/all_stop.h"

#include "base/clock.h"
#include "base/kernel.h"
#include "launcher/control/collect.h"
#include "launcher/control/dispatch.h"
#include "launcher/control/seize.h"
#include "launcher/probes/copies.h"
#include "launcher/probes/plant.h"
#include "launcher/probes/stale_probes.h"
#include "launcher/probes/withdraw.h"
#include "launcher/target/procfs.h"
#include "launcher/transparency/forbidden_ticks.h"

/* How long a detach waits for a copy of code. */
#define PATIENCE_NS (2 * NS_PER_S)

/* How long a thread that copies code runs before it is looked at again. */
#define COPY_RUN_US 500

/* How long a space stands still for a thread that waits for a disk or a vfork child. */
#define SLOW_STOP_NS (3 * NS_PER_MS)

void all_stop_set_fates(struct tracer *tracer, enum space_fate fate)
{
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next) {
        struct space *space = thread->process->space;
        if (space->fate == SPACE_DETACHED || space->fate == fate || thread->state == THREAD_EXITING)
            continue;
        if (fate == SPACE_TO_PLACE)
            plant_plan(space, thread->tid);
        space->fate = fate;
    }
    tracer->parking = true;
}

/* The process runs while its memory is searched. */
static bool awaits_contexts(const struct space *space)
{
    return space->fate == SPACE_TO_PLACE && !contexts_are_known(space);
}

/* The parent of a vfork child cannot stop until the child has gone on to exec or exit. While a
 * thread is awaited the others run, since it may be waiting for one of them. */
bool all_stop_wants(const struct thread *thread)
{
    const struct space *space = thread->process->space;
    if (space->fate == SPACE_STAYS || awaits_contexts(space) ||
        (thread->vforked && space->users > 1) || thread->trap_pending)
        return false;
    return !space->awaits_thread || thread->was_awaited;
}

/* A leader that was seized after its exit stop reports nothing while other threads live. */
static void find_slow_threads(struct tracer *tracer)
{
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next) {
        if (thread->state != THREAD_RUNNING || !thread->interrupted || thread->slow_to_stop ||
            thread->process->space->fate == SPACE_STAYS)
            continue;
        AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
        thread->slow_to_stop = procfs_state(status) == 'D';
        if (procfs_state(status) == 'Z')
            tracer_end_thread(tracer, thread);
    }
}

/* Notes what each space is still waiting for. */
static void survey(struct tracer *tracer)
{
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next)
        thread->process->space->is_waiting = thread->process->space->awaits_thread = false;
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next) {
        struct space *space = thread->process->space;
        if (thread->state == THREAD_EXITING || !thread->slow_to_stop)
            continue;
        space->awaits_thread = thread->was_awaited = true;
    }
}

/* An interrupt is reported before a probe's trap or fault that was already on its way. */
static bool has_trap_pending(struct thread *thread)
{
    uint64_t possible = forbidden_ticks_may_fault(thread) ? signal_bit(SIGSEGV) : 0;
    if (space_breakpoint_to(thread->process->space, registers_pc(thread_registers(thread))))
        possible = signal_bit(SIGTRAP);
    if (!possible)
        return false;
    AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
    return procfs_field(status, "SigPnd", 16, 0) & ~thread_signal_mask(thread) & possible;
}

bool all_stop_take(struct tracer *tracer, struct thread *thread)
{
    if (!all_stop_wants(thread))
        return false;
    tracer->parking = true;
    thread->trap_pending = has_trap_pending(thread);
    if (!thread->trap_pending)
        thread_transition(thread, THREAD_EVENT_JOIN_ALL_STOP);
    return !thread->trap_pending;
}

static void release_all(struct tracer *tracer, struct space *space)
{
    tracer_each_in(thread, tracer, space)
        if (thread->state == THREAD_IN_ALL_STOP || thread->state == THREAD_STOPPED)
            dispatch_release(tracer, thread);
}

/* Returns the space's next fate. */
static enum space_fate place(struct tracer *tracer, struct thread *any)
{
    /* A pause may have ended before it took effect, and libraries were not followed meanwhile. */
    struct space *space = any->process->space;
    withdraw_probes(tracer, any);
    struct error *error = space->has_stale_probes ? stale_probes_remove(tracer, any) : NULL;
    if (error) {
        plant_note_samples_only(tracer, any->process->command, error);
        return SPACE_STAYS;
    }
    space->has_stale_probes = false;
    if (!scope_plants(tracer->modules.scope) || tracer->paused || space->probed ||
        !plant_place(tracer, any))
        return SPACE_STAYS;
    release_all(tracer, space);
    if (space_memory_is_kept_open(space->memory))
        plant_write_stubs(tracer, space);
    return SPACE_TO_PROBE;
}

static void empty(struct tracer *tracer, struct thread *any)
{
    struct space *space = any->process->space;
    withdraw_probes(tracer, any);
    withdraw_memory(any);
    array_each(planting, &space->plantings)
        if (!space->probed)
            planting->placed.plan = NULL;
}

static void detach(struct tracer *tracer, struct thread *any)
{
    struct space *space = any->process->space;
    withdraw_probes(tracer, any);
    withdraw_memory(any);
    tracer_each_in(thread, tracer, space)
        if (thread->state == THREAD_IN_ALL_STOP || thread->state == THREAD_STOPPED)
            withdraw_thread(tracer, thread);
}

static bool awaits_copy(struct tracer *tracer, struct space *space)
{
    bool is_copying = false;
    tracer_each_in(thread, tracer, space)
        is_copying = is_copying || copies_being_made_by(thread);
    uint64_t now_ns = clock_now_ns(), ends_ns = space->copy_wait_ends_ns ?: now_ns + PATIENCE_NS;
    space->copy_wait_ends_ns = is_copying && now_ns < ends_ns ? ends_ns : 0;
    return space->copy_wait_ends_ns != 0;
}

static void carry_out_fate(struct tracer *tracer, struct thread *any)
{
    struct space *space = any->process->space;
    enum space_fate fate = space->fate, next = SPACE_STAYS;
    space->fate = SPACE_STAYS;
    space->users++;
    tracer->parking_looks_ns = 0;
    tracer_each_in(thread, tracer, space)
        thread->was_awaited = false;
    /* A thread that has asked for the space to be emptied must not run on before that. */
    if (fate != SPACE_EMPTIED && awaits_copy(tracer, space))
        next = fate;
    else if (fate == SPACE_TO_PLACE)
        next = place(tracer, any);
    else if (fate == SPACE_TO_PROBE)
        plant_activate(tracer, any);
    else if (fate == SPACE_UNPROBED)
        withdraw_probes(tracer, any);
    else if (fate == SPACE_EMPTIED)
        empty(tracer, any);
    else
        detach(tracer, any);
    release_all(tracer, space);
    if (next == fate && space->copy_wait_ends_ns)
        usleep(COPY_RUN_US);
    space->fate = fate == SPACE_DETACHED ? fate : next;
    space_release(space);
}

/* Returns a parked thread of a space that has no other kind, or NULL. */
static struct thread *gather(struct tracer *tracer)
{
    tracer->parking = false;
    survey(tracer);
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next) {
        if (thread->process->space->fate == SPACE_STAYS || thread->state == THREAD_EXITING)
            continue;
        tracer->parking = true;
        if (thread->state == THREAD_HELD ||
            (thread->state == THREAD_IN_ALL_STOP && !all_stop_wants(thread)))
            dispatch_release(tracer, thread);
        if (all_stop_wants(thread) &&
            (thread->state == THREAD_RUNNING || thread->state == THREAD_LISTENING))
            thread_interrupt(thread);
        thread->process->space->is_waiting |= thread->state != THREAD_IN_ALL_STOP;
    }
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next)
        if (thread->state == THREAD_IN_ALL_STOP && !thread->process->space->is_waiting)
            return thread;
    return NULL;
}

/* A live thread of a space whose memory is being searched for saved contexts, or NULL. */
static const struct thread *find_searched(const struct tracer *tracer)
{
    for (struct thread *thread = tracer->threads; thread && tracer->parking;
         thread = thread->hh.next)
        if (thread->state != THREAD_EXITING && awaits_contexts(thread->process->space))
            return thread;
    return NULL;
}

bool all_stop_has_work(const struct tracer *tracer)
{
    return find_searched(tracer) != NULL;
}

void all_stop_step(struct tracer *tracer)
{
    const struct thread *searched = find_searched(tracer);
    if (searched)
        contexts_search_some(searched->process->space, searched->tid);
    for (struct thread *any; tracer->parking && (any = gather(tracer));) {
        if (!tracer->attached || !seize_missed(tracer, any))
            carry_out_fate(tracer, any);
    }
    if (!tracer->parking || clock_now_ns() < tracer->parking_looks_ns)
        return;
    if (tracer->parking_looks_ns)
        find_slow_threads(tracer);
    tracer->parking_looks_ns = clock_now_ns() + SLOW_STOP_NS;
}
