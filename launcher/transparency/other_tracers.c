#include "launcher/transparency/other_tracers.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

bool other_tracers_may_come(const struct guarded_thread *thread)
{
    return thread->space->code->may_use_ptrace;
}

tid_t other_tracers_claimed_by_call(struct guarded_thread *thread)
{
    if (!other_tracers_may_come(thread))
        return 0;
    const struct registers *registers = thread_registers(thread->target);
    uint64_t first = registers_syscall_argument(registers, 0);
    if (registers_syscall(registers) == SYS_clone)
        return first & CLONE_UNTRACED ? thread->target->tid : 0;
    if (registers_syscall(registers) != SYS_ptrace)
        return 0;
    if (first == PTRACE_ATTACH || first == PTRACE_SEIZE)
        return (tid_t)registers_syscall_argument(registers, 1);
    return first == PTRACE_TRACEME ? thread->target->tid : 0;
}

bool other_tracers_make_way(struct guarded_thread *thread, const struct probed_thread *claimed)
{
    struct probed_space *space = claimed->space;
    const char *program =
        space->code->executable ? space->code->executable->path : claimed->target->process->command;
    if (space->change.kind != CHANGE_DETACH) {
        AUTO_FREE char *note = memory_format("A process of %s was recorded only until "
                                             "LeakSanitizer or a debugger needed to trace it.",
                                             program);
        recording_mark_incomplete(space->prober->writer, note);
    }

    /* The probes of a vfork child are its parent's too, so they stay. */
    if (claimed == thread->probed && thread->target->vforked) {
        if (space->active)
            registers_set_ring(thread_change_registers(thread->target),
                               arena_discarding_ring(space->arena));
        return true;
    }

    /* The caller keeps coming back to this call until the launcher has let go. */
    struct registers *registers = thread_change_registers(thread->target);
    thread->postponed_call = registers_syscall(registers);
    registers_repeat_syscall(registers, thread->postponed_call);
    registers_skip_syscall(registers);
    pending_change_set(space, CHANGE_DETACH);
    return false;
}

/* A seccomp filter sees a skipped call too. One that refuses unknown calls, as a container's does,
 * has put its error where the call's number was. */
void other_tracers_after_syscall(struct guarded_thread *thread)
{
    if (thread->postponed_call)
        registers_set_result(thread_change_registers(thread->target), thread->postponed_call);
    thread->postponed_call = 0;
}

void other_tracers_before_ptrace(struct guarded_thread *thread)
{
    thread->space->code->may_use_ptrace = true;
}
