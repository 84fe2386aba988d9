#include "launcher/transparency/forbidden_ticks.h"

#include "arch/ticks.h"

bool forbidden_ticks_may_fault(struct guarded_thread *thread)
{
    target_addr pc = registers_pc(thread_registers(thread->target));
    const struct placed_plan *placed = probed_space_stub_at(thread->space, pc);
    return placed && stub_reads_ticks(placed, pc);
}

bool forbidden_ticks_take_fault(struct guarded_thread *thread, const siginfo_t *info)
{
    if (info->si_signo != SIGSEGV || info->si_code != SI_KERNEL ||
        !forbidden_ticks_may_fault(thread))
        return false;
    stub_supply_ticks(thread_change_registers(thread->target), ticks_now());
    struct probed_space *space = thread->space;
    if (space->change.kind == CHANGE_NONE)
        pending_change_give_up(
            space, CHANGE_WITHDRAW,
            "%s was counted only until it forbade the processor's counter, which --times needs.",
            space->code->executable->path);
    return true;
}
