#include "launcher/control/lifecycle.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "arch/machine.h"
#include "launcher/control/probing.h"
#include "launcher/probes/in_progress.h"
#include "launcher/target/procfs.h"
#include "launcher/transparency/other_tracers.h"
#include "launcher/transparency/privileges.h"

/* The start of struct clone_args. */
struct clone_arguments {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack;
};

/* The kind of ptrace event follows the exit signal, not what is shared, so the call is read. */
static struct clone_arguments read_clone_arguments(struct thread *parent, tid_t child)
{
    const struct registers *registers = thread_registers(parent);
    struct clone_arguments arguments = {0};
    if (!registers_are_native(registers)) {
        AUTO_FREE char *status = procfs_read(child, "status", NULL);
        bool is_thread = procfs_field(status, "Tgid", 10, 0) == (uint64_t)parent->process->pid;
        arguments.flags = is_thread ? CLONE_THREAD | CLONE_VM : 0;
    } else if (registers_syscall(registers) == LEGACY_SYSCALL(vfork)) {
        arguments.flags = CLONE_VM | CLONE_VFORK;
    } else if (registers_syscall(registers) == SYS_clone) {
        arguments.flags = registers_syscall_argument(registers, 0);
        arguments.stack = registers_syscall_argument(registers, 1);
    } else if (registers_syscall(registers) == SYS_clone3) {
        space_read(parent->process->space, registers_syscall_argument(registers, 0), &arguments,
                   sizeof arguments);
    }
    return arguments;
}

bool lifecycle_claim_stop(struct tracer *tracer, tid_t tid, struct stop *first)
{
    array_each(unclaimed, &tracer->unclaimed)
        if (unclaimed->tid == tid) {
            *first = unclaimed->stop;
            *unclaimed = tracer->unclaimed.items[--tracer->unclaimed.count];
            return true;
        }
    return false;
}

void lifecycle_at_unknown_stop(struct tracer *tracer, tid_t tid, struct stop stop)
{
    struct stop first;
    if (stop.kind == STOP_INTERRUPT || stop.kind == STOP_GROUP)
        array_push(&tracer->unclaimed, (struct unclaimed){tid, stop});
    else if (stop.kind == STOP_DIED)
        lifecycle_claim_stop(tracer, tid, &first);
    else
        ptrace(PTRACE_CONT, tid, NULL, NULL);
}

static bool is_new_tracee(const struct tracer *tracer, tid_t tid)
{
    return !tracer_find(tracer, tid) && stop_is_tracee(tid);
}

/* A thread that is killed goes on to its exit stop, whose message is no id. */
tid_t lifecycle_announced(struct thread *parent)
{
    thread_registers(parent);
    tid_t tid = (tid_t)thread_event_message(parent);
    siginfo_t info;
    return thread_signal_info(parent, &info) && info.si_code >> 8 != PTRACE_EVENT_EXIT ? tid : 0;
}

/* The call's result is an id in the parent's namespace, so the child is looked for in /proc. */
tid_t lifecycle_unannounced(const struct tracer *tracer, struct thread *parent)
{
    const struct registers *registers = thread_registers(parent);
    long call = registers_syscall(registers);
    if ((call != LEGACY_SYSCALL(fork) && call != LEGACY_SYSCALL(vfork) && call != SYS_clone &&
         call != SYS_clone3) ||
        registers_result(registers) <= 0)
        return 0;
    AUTO_ARRAY number_list pids = procfs_list(getpid(), "..");
    array_each(pid, &pids) {
        AUTO_FREE char *status =
            is_new_tracee(tracer, *pid) ? procfs_read(*pid, "status", NULL) : NULL;
        if (procfs_field(status, "PPid", 10, 0) == (uint64_t)parent->process->pid)
            return *pid;
    }
    return 0;
}

static struct traced_process *add_child_process(struct tracer *tracer,
                                                const struct traced_process *parent, pid_t pid,
                                                bool shares_memory)
{
    struct probed_space *space =
        shares_memory ? probed_space_share(parent->space) : probed_space_copy(parent->space, pid);
    struct traced_process *process =
        tracer_add_process(tracer, pid, parent->target.pid, space, parent->target.command);
    process->target.unwanted = !tracer->follows_children;
    if (process->target.unwanted && !shares_memory)
        pending_change_set(space, CHANGE_DETACH);
    FEATURES_CALL(&tracer->features, process_forked, &process->target, &parent->target);
    return process;
}

struct task *lifecycle_add_child(struct tracer *tracer, struct task *parent, tid_t tid)
{
    tracer->newest = tid;
    if (!is_new_tracee(tracer, tid))
        return NULL;
    struct clone_arguments arguments = read_clone_arguments(&parent->thread, tid);
    struct traced_process *process = parent->process;
    if (!(arguments.flags & CLONE_THREAD)) {
        in_progress_infer_returns(&parent->probed);
        other_tracers_before_child(&parent->guarded);
        process = add_child_process(tracer, process, tid, arguments.flags & CLONE_VM);
    }
    struct task *child = tracer_add_task(tracer, process, tid, THREAD_NEWBORN);
    child->thread.vforked = arguments.flags & CLONE_VFORK && arguments.flags & CLONE_VM;
    if (child->thread.vforked &&
        ring_directory_lend(process->target.space->directory, &parent->thread.history))
        thread_interrupt(&parent->thread);
    /* On some machines, vfork names the stack that it is on. */
    if (!(arguments.flags & CLONE_THREAD) &&
        (!arguments.stack || arguments.stack == registers_sp(thread_registers(&parent->thread))))
        probed_thread_inherit(&child->probed, &parent->probed);
    return child;
}

void lifecycle_first_stop(struct tracer *tracer, struct task *child)
{
    struct probed_thread *thread = &child->probed;
    if (!thread->space->active)
        return;
    if (probed_thread_has_lost_ring_register(thread))
        probed_thread_yields_ring_register(thread);
    else
        probing_connect(&tracer->features, thread);
    if (thread->events->ring)
        throttle_add_thread(&tracer->drain.throttle, thread->events);
}

struct task *lifecycle_at_exec(struct tracer *tracer, pid_t pid)
{
    /* Whichever thread called exec now has the leader's id, and its old one reports no death. */
    tracer->newest = pid;
    unsigned long former = 0;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
    pid_t parent_pid = getpid();
    bool unwanted = false, is_detaching = false;
    for (int i = 0; i < 2; i++) {
        struct task *old = tracer_find(tracer, i ? (tid_t)former : pid);
        if (!old)
            continue;
        parent_pid = old->process->target.parent_pid;
        unwanted = old->process->target.unwanted;
        is_detaching = old->probed.space->change.kind == CHANGE_DETACH;
        old->process->target.has_execed = true;
        if (old->thread.tid == (tid_t)former)
            in_progress_end_inferred(&old->probed);
        tracer_remove_task(tracer, old);
    }
    if (unwanted || is_detaching) {
        if (!unwanted)
            tracer_mark_detached(tracer);
        privileges_detach_unwanted(pid, tracer->attached, &tracer->modules);
        return NULL;
    }

    AUTO_FREE char *command = procfs_command(pid);
    struct probed_space *space = probed_space_open(&tracer->prober, pid);
    struct traced_process *process = tracer_add_process(tracer, pid, parent_pid, space, command);
    struct task *task = tracer_add_task(tracer, process, pid, THREAD_STOPPED);
    if (privileges_detach_at_exec(&task->thread, space->code->executable, tracer->writer)) {
        tracer_remove_task(tracer, task);
        return NULL;
    }
    probing_at_exec(tracer, task);
    return task;
}
