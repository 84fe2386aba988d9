#include "launcher/transparency/other_tracers.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* Whether the space has watches on a tracer's calls, and all of them are in its code. */
static bool probes_would_tell(const struct probed_space *space)
{
    bool has_any = false;
    array_each(probed, &space->modules)
        array_each(watch, &probed->module->watches) {
            if (!watches_is_tracer_call(watch->id))
                continue;
            if (!watch->planted || !probed->placed.plan || probed->state != PROBES_PATCHED)
                return false;
            has_any = true;
        }
    return has_any && space->active;
}

/* A thread may be past a probe when that is put in, so its next call is still seen. One with no
 * ring cannot make requests. */
void other_tracers_before_resume(struct guarded_thread *thread)
{
    thread->is_unwatched |= thread->space->code->may_use_ptrace &&
                            !(thread->probed->events->ring && probes_would_tell(thread->space));
}

bool other_tracers_may_come(const struct guarded_thread *thread)
{
    return thread->nears_tracer_call || thread->nears_untraced_exec || thread->is_unwatched;
}

static bool attaches(uint64_t ptrace_request)
{
    return ptrace_request == PTRACE_ATTACH || ptrace_request == PTRACE_SEIZE;
}

tid_t other_tracers_claimed_by_call(struct guarded_thread *thread)
{
    if (!other_tracers_may_come(thread))
        return 0;
    const struct registers *registers = thread_registers(thread->target);
    uint64_t first = registers_syscall_argument(registers, 0);
    if (registers_syscall(registers) == SYS_clone)
        return first & CLONE_UNTRACED ? thread->target->tid : 0;
    if (registers_syscall(registers) == SYS_execve)
        return thread->nears_untraced_exec ? thread->target->tid : 0;
    if (registers_syscall(registers) != SYS_ptrace)
        return 0;
    if (attaches(first))
        return (tid_t)registers_syscall_argument(registers, 1);
    return first == PTRACE_TRACEME ? thread->target->tid : 0;
}

bool other_tracers_make_way(struct guarded_thread *thread, const struct probed_thread *claimed)
{
    struct probed_space *space = claimed->space;
    const char *program =
        space->code->executable ? space->code->executable->path : claimed->target->process->command;
    if (space->change.kind != CHANGE_DETACH) {
        AUTO_FREE char *note = memory_format(
            "A process of %s was recorded only until %s.", program,
            thread->nears_untraced_exec ? "it started a program that needs its privileges"
                                        : "LeakSanitizer or a debugger needed to trace it");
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
    registers_repeat_syscall(registers, registers_syscall(registers));
    registers_skip_syscall(registers);
    thread->postpones_call = true;
    thread->postponed_result = registers_result(registers);
    pending_change_set(space, CHANGE_DETACH);
    return false;
}

/* A seccomp filter sees a skipped call too. One that refuses unknown calls, as a container's does,
 * has put its error in a register that the call needs. */
void other_tracers_after_syscall(struct guarded_thread *thread)
{
    if (thread->postpones_call)
        registers_set_result(thread_change_registers(thread->target), thread->postponed_result);
    thread->postpones_call = false;
    thread->is_unwatched = false;
    if (!thread->nears_tracer_call)
        return;
    long call = registers_syscall(thread_registers(thread->target));
    thread->nears_tracer_call = call != SYS_ptrace && call != SYS_clone && call != SYS_clone3;
}

/* From now on the program is known as a tracer, which matters if its probes are taken out. */
void other_tracers_expect_call(struct guarded_thread *thread)
{
    thread->nears_tracer_call = true;
    thread->space->code->may_use_ptrace |= probes_would_tell(thread->space);
}

void other_tracers_expect_exec(struct guarded_thread *thread)
{
    thread->nears_untraced_exec = true;
}

void other_tracers_before_ptrace(struct guarded_thread *thread, uint64_t ptrace_request)
{
    if (attaches(ptrace_request) || ptrace_request == PTRACE_TRACEME)
        other_tracers_expect_call(thread);
}

void other_tracers_before_child(struct guarded_thread *parent)
{
    struct code_map *code = parent->space->code;
    if (!code->follows_loader && !code->may_use_ptrace)
        code_map_refresh(code, parent->target->tid);
    code->may_use_ptrace |= code->has_ptrace_importer;
}

void other_tracers_inherit(struct guarded_thread *child, const struct guarded_thread *parent)
{
    child->nears_tracer_call =
        parent->nears_tracer_call && child->target->process != parent->target->process;
}
