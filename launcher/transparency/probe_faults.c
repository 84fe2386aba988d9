#include "launcher/transparency/probe_faults.h"

#include "launcher/probes/copies.h"

/* The stub had no room on the stack, so its event is given up. If the program goes on to overflow
 * the stack, it faults by itself. `after_log` is where the stub goes on without the event, or 0. */
static bool skip_log(struct guarded_thread *thread, target_addr after_log)
{
    /* A thread that has made a request is moved on when the launcher answers that. */
    if (ring_has_request(thread->probed->events->ring))
        return true;
    if (!probed_thread_settle_in_stub(thread->probed, false))
        return false;
    if (after_log) {
        registers_set_pc(thread_change_registers(thread->target), after_log);
        recording_mark_incomplete(thread->space->prober->writer,
                                  "Some calls were not counted: they were so close to the end of a "
                                  "stack that a probe had no room.");
    }
    return true;
}

/* Memory that the launcher had vouched for went away without its being told: another thread has
 * just unmapped it, or the program made the system call by itself. The value stays unknown. */
static bool skip_fetch(struct guarded_thread *thread, target_addr after_log)
{
    if (!after_log || !probed_thread_settle_in_stub(thread->probed, false))
        return false;
    registers_set_pc(thread_change_registers(thread->target), after_log);
    if (thread->probed->events->ring)
        ring_forget_ranges(thread->probed->events->ring);
    return true;
}

static bool repair_copy(struct guarded_thread *thread, target_addr pc)
{
    target_addr jump = copies_repair(thread->space, thread->target->tid, pc);
    if (jump)
        registers_set_pc(thread_change_registers(thread->target), jump);
    return jump != 0;
}

bool probe_faults_absorb(struct guarded_thread *thread, const siginfo_t *info)
{
    struct probed_space *space = thread->space;
    if ((info->si_signo != SIGSEGV && info->si_signo != SIGBUS && info->si_signo != SIGILL) ||
        info->si_code <= 0 || !space->active)
        return false;
    struct registers registers = *thread_registers(thread->target);
    target_addr pc = registers_pc(&registers), address = (target_addr)info->si_addr;
    const struct placed_plan *placed = probed_space_stub_at(space, pc);
    /* A jump in a copy of patched code lands where there is no code. */
    if (!placed)
        return address == pc && repair_copy(thread, pc);
    /* The instruction is one of the program's own, and so is the fault. */
    if (stub_show_original(placed, &registers))
        return false;
    if (probed_thread_yields_ring_register(thread->probed))
        return probed_thread_settle_in_stub(thread->probed, false);
    /* A wrong unwind table can send the search for a caller off the stack. */
    target_addr after_search = stub_after_search(placed, pc);
    if (after_search) {
        registers_set_pc(thread_change_registers(thread->target), after_search);
        return true;
    }
    if (stub_frame_holds(&registers, address))
        return skip_log(thread, stub_after_log(placed, &registers));
    return stub_fetches(placed, pc) && skip_fetch(thread, stub_after_log(placed, &registers));
}
