#include "launcher/transparency/other_tracers.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "launcher/modules/code_map.h"
#include "launcher/probes/withdraw.h"

/* The thread that the call is about to need untraced, or NULL. */
static struct thread *claimed_by_call(const struct tracer *tracer, struct thread *thread)
{
    const struct registers *registers = thread_registers(thread);
    uint64_t first = registers_syscall_argument(registers, 0);
    if (registers_syscall(registers) == SYS_clone)
        return first & CLONE_UNTRACED ? thread : NULL;
    if (registers_syscall(registers) != SYS_ptrace)
        return NULL;
    if (first == PTRACE_ATTACH || first == PTRACE_SEIZE)
        return tracer_find(tracer, (tid_t)registers_syscall_argument(registers, 1));
    return first == PTRACE_TRACEME ? thread : NULL;
}

static void note_leaving(struct tracer *tracer, const struct process *process)
{
    AUTO_FREE char *note = memory_format(
        "A process of %s was recorded only until LeakSanitizer or a debugger needed to trace it.",
        process->space->code->executable ? process->space->code->executable->path
                                         : process->command);
    recording_mark_incomplete(tracer->modules.writer, note);
}

bool other_tracers_at_syscall(struct tracer *tracer, struct thread *thread)
{
    struct thread *claimed =
        thread->process->space->code->may_use_ptrace ? claimed_by_call(tracer, thread) : NULL;
    if (!claimed || claimed->state == THREAD_EXITING)
        return true;
    struct space *space = claimed->process->space;
    if (space->fate != SPACE_DETACHED)
        note_leaving(tracer, claimed->process);

    /* The probes are its parent's too, so they stay. */
    if (claimed == thread && thread->vforked) {
        if (space->probed)
            registers_set_ring(thread_change_registers(thread),
                               arena_discarding_ring(space->arena));
        withdraw_thread(tracer, thread);
        return false;
    }

    /* The caller keeps coming back here until the launcher has let go. */
    struct registers *registers = thread_change_registers(thread);
    thread->postponed_call = registers_syscall(registers);
    registers_repeat_syscall(registers, thread->postponed_call);
    registers_skip_syscall(registers);
    space->fate = SPACE_DETACHED;
    tracer->parking = true;
    return true;
}

/* A seccomp filter sees a skipped call too. One that refuses unknown calls, as a container's does,
 * has put its error where the call's number was. */
void other_tracers_after_syscall(struct thread *thread)
{
    if (thread->postponed_call)
        registers_set_result(thread_change_registers(thread), thread->postponed_call);
    thread->postponed_call = 0;
}

void other_tracers_before_ptrace(struct thread *thread)
{
    thread->process->space->code->may_use_ptrace = true;
}
