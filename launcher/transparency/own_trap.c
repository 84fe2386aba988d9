#include "launcher/transparency/own_trap.h"

#include <sys/syscall.h>

#include "launcher/modules/code_map.h"
#include "launcher/target/inject.h"

bool own_trap_is_at_risk(const struct thread *thread)
{
    const struct space *space = thread->process->space;
    return space->arena && space->code->modules->scope->breakpoints != BREAKPOINTS_NEVER;
}

static void note_mask(struct thread *thread)
{
    thread->blocks_trap = thread_signal_mask(thread) & signal_bit(SIGTRAP);
}

void own_trap_after_syscall(struct thread *thread)
{
    if (!own_trap_is_at_risk(thread))
        return;
    note_mask(thread);
    const struct registers *registers = thread_registers(thread);
    if (registers_syscall(registers) == SYS_rt_sigaction &&
        (int)registers_syscall_argument(registers, 0) == SIGTRAP &&
        registers_syscall_argument(registers, 1))
        thread->process->trap_action_known = false;
}

void own_trap_delivered(struct thread *thread)
{
    if (thread->process->trap_action.flags & SA_RESETHAND)
        thread->process->trap_action_known = false;
}

/* If the program had a blocked SIGTRAP pending, that one is reported in the breakpoint's place. */
bool own_trap_may_be_breakpoint(const struct thread *thread, const siginfo_t *info)
{
    return info->si_code == SI_KERNEL || thread->blocks_trap;
}

int own_trap_after_breakpoint(struct thread *thread, const siginfo_t *info)
{
    target_addr handler = thread->process->trap_action.handler;
    thread->reset_trap_action =
        handler == (target_addr)SIG_IGN || (thread->blocks_trap && handler != (target_addr)SIG_DFL);
    if (thread->blocks_trap)
        thread_set_signal_mask(thread, thread_signal_mask(thread) | signal_bit(SIGTRAP));

    /* A signal that is passed on while blocked goes back into its queue. */
    return info->si_code == SI_KERNEL ? 0 : SIGTRAP;
}

bool own_trap_needs_rest(const struct thread *thread)
{
    return own_trap_is_at_risk(thread) &&
           (thread->reset_trap_action || !thread->process->trap_action_known);
}

void own_trap_at_rest(struct thread *thread)
{
    if (!own_trap_is_at_risk(thread))
        return;
    /* Here a thread is new, or about to run a handler with a mask of its own. A breakpoint whose
     * signal is still on its way has already changed the mask. */
    if (!thread->blocks_trap)
        note_mask(thread);
    if (!own_trap_needs_rest(thread))
        return;

    struct process *process = thread->process;
    struct kernel_sigaction *action = &process->trap_action;
    INJECTION(injection, thread, false);
    target_addr copy = inject_bytes(&injection, action, sizeof *action);
    if (process->trap_action_known)
        INJECT(&injection, SYS_rt_sigaction, SIGTRAP, copy, 0, sizeof action->mask);
    else if (INJECT(&injection, SYS_rt_sigaction, SIGTRAP, 0, copy, sizeof action->mask) == 0)
        space_read(process->space, copy, action, sizeof *action);
    process->trap_action_known = true;
    thread->reset_trap_action = false;
}
