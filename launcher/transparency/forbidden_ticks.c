#include "launcher/transparency/forbidden_ticks.h"

#include "arch/ticks.h"
#include "launcher/modules/code_map.h"

bool forbidden_ticks_may_fault(struct thread *thread)
{
    target_addr pc = registers_pc(thread_registers(thread));
    const struct placed_plan *placed = space_stub_at(thread->process->space, pc);
    return placed && stub_reads_ticks(placed, pc);
}

bool forbidden_ticks_take_fault(struct tracer *tracer, struct thread *thread, const siginfo_t *info)
{
    if (info->si_signo != SIGSEGV || info->si_code != SI_KERNEL ||
        !forbidden_ticks_may_fault(thread))
        return false;
    stub_supply_ticks(thread_change_registers(thread), ticks_now());
    struct space *space = thread->process->space;
    if (space->fate == SPACE_STAYS) {
        AUTO_FREE char *note = memory_format(
            "%s was counted only until it forbade the processor's counter, which --times needs.",
            space->code->executable->path);
        recording_mark_incomplete(tracer->modules.writer, note);
        space->fate = SPACE_UNPROBED;
        tracer->parking = true;
    }
    return true;
}
