#include "launcher/transparency/own_trap.h"

#include <sys/syscall.h>

#include "launcher/target/inject.h"

bool own_trap_is_at_risk(const struct guarded_thread *thread)
{
    const struct probed_space *space = thread->space;
    return space->arena && space->prober->scope->breakpoints != BREAKPOINTS_NEVER;
}

static void note_mask(struct guarded_thread *thread)
{
    thread->blocks_trap = thread_signal_mask(thread->target) & signal_bit(SIGTRAP);
}

void own_trap_after_syscall(struct guarded_thread *thread)
{
    if (!own_trap_is_at_risk(thread))
        return;
    note_mask(thread);
    const struct registers *registers = thread_registers(thread->target);
    if (registers_syscall(registers) == SYS_rt_sigaction &&
        (int)registers_syscall_argument(registers, 0) == SIGTRAP &&
        registers_syscall_argument(registers, 1))
        thread->trap->known = false;
}

void own_trap_before_delivery(struct guarded_thread *thread, const siginfo_t *info)
{
    if (info->si_signo == SIGTRAP && thread->trap->action.flags & SA_RESETHAND)
        thread->trap->known = false;
}

/* If the program had a blocked SIGTRAP pending, that one is reported in the breakpoint's place. */
static bool may_be_breakpoint(const struct guarded_thread *thread, const siginfo_t *info)
{
    return info->si_code == BREAKPOINT_CODE || thread->blocks_trap;
}

bool own_trap_take_breakpoint(struct guarded_thread *thread, const siginfo_t *info)
{
    if (info->si_signo != SIGTRAP || !may_be_breakpoint(thread, info))
        return false;
    target_addr stub =
        probed_space_breakpoint_to(thread->space, registers_pc(thread_registers(thread->target)));
    if (stub)
        registers_set_pc(thread_change_registers(thread->target), stub);
    return stub != 0;
}

int own_trap_after_breakpoint(struct guarded_thread *thread, const siginfo_t *info)
{
    target_addr handler = thread->trap->action.handler;
    thread->reset_trap_action =
        handler == (target_addr)SIG_IGN || (thread->blocks_trap && handler != (target_addr)SIG_DFL);
    if (thread->blocks_trap)
        thread_set_signal_mask(thread->target,
                               thread_signal_mask(thread->target) | signal_bit(SIGTRAP));

    /* A signal that is passed on while blocked goes back into its queue. */
    return info->si_code == BREAKPOINT_CODE ? 0 : SIGTRAP;
}

bool own_trap_needs_rest(const struct guarded_thread *thread)
{
    return own_trap_is_at_risk(thread) && (thread->reset_trap_action || !thread->trap->known);
}

void own_trap_at_rest(struct guarded_thread *thread)
{
    if (!own_trap_is_at_risk(thread))
        return;
    /* Here a thread is new, or about to run a handler with a mask of its own. A breakpoint whose
     * signal is still on its way has already changed the mask. */
    if (!thread->blocks_trap)
        note_mask(thread);
    if (!own_trap_needs_rest(thread))
        return;

    struct kernel_sigaction *action = &thread->trap->action;
    INJECTION(injection, thread->target, false);
    target_addr copy = inject_bytes(&injection, action, sizeof *action);
    if (thread->trap->known)
        INJECT(&injection, SYS_rt_sigaction, SIGTRAP, copy, 0, sizeof action->mask);
    else if (INJECT(&injection, SYS_rt_sigaction, SIGTRAP, 0, copy, sizeof action->mask) == 0)
        space_read(thread->space->target, copy, action, sizeof *action);
    thread->trap->known = true;
    thread->reset_trap_action = false;
}
