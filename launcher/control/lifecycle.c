#include "launcher/control/lifecycle.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "launcher/probes/plant.h"
#include "launcher/target/procfs.h"
#include "launcher/transparency/privileges.h"

/* The start of struct clone_args. */
struct clone_request {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack;
};

/* The kind of ptrace event follows the exit signal, not what is shared, so the call is read. */
static struct clone_request read_request(struct thread *parent, tid_t child)
{
    const struct registers *registers = thread_registers(parent);
    struct clone_request request = {0};
    if (!registers_are_native(registers)) {
        AUTO_FREE char *status = procfs_read(child, "status", NULL);
        bool is_thread = procfs_field(status, "Tgid", 10, 0) == (uint64_t)parent->process->pid;
        request.flags = is_thread ? CLONE_THREAD | CLONE_VM : 0;
    } else if (registers_syscall(registers) == SYS_vfork) {
        request.flags = CLONE_VM | CLONE_VFORK;
    } else if (registers_syscall(registers) == SYS_clone) {
        request.flags = registers_syscall_argument(registers, 0);
        request.stack = registers_syscall_argument(registers, 1);
    } else if (registers_syscall(registers) == SYS_clone3) {
        space_read(parent->process->space, registers_syscall_argument(registers, 0), &request,
                   sizeof request);
    }
    return request;
}

static struct process *add_child_process(struct tracer *tracer, const struct process *parent,
                                         pid_t pid, bool shares_memory)
{
    struct space *space = shares_memory ? parent->space : space_copy(parent->space, pid);
    space->users += shares_memory;
    struct process *process = tracer_add_process(tracer, pid, parent->pid, space, parent->command);
    process->unwanted = !tracer->follows_children;
    if (process->unwanted && !shares_memory)
        space->fate = SPACE_DETACHED;
    FEATURES_CALL(&tracer->features, process_forked, process, parent);
    return process;
}

/* The child goes on inside the parent's calls and handlers. */
static void inherit_stack(struct thread *child, struct thread *parent)
{
    array_each(handler, &parent->handlers)
        array_push(&child->handlers, *handler);
    if (parent->events->shadow && !child->process->unwanted)
        drain_inherit(child->events, parent->events, child->process->space->replay);
}

static bool claim(struct tracer *tracer, tid_t tid, struct stop *first)
{
    array_each(unclaimed, &tracer->unclaimed)
        if (unclaimed->tid == tid) {
            *first = unclaimed->stop;
            *unclaimed = tracer->unclaimed.items[--tracer->unclaimed.count];
            return true;
        }
    return false;
}

void lifecycle_forget(struct tracer *tracer, tid_t tid)
{
    struct stop first;
    claim(tracer, tid, &first);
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
    if ((call != SYS_fork && call != SYS_vfork && call != SYS_clone && call != SYS_clone3) ||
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

struct thread *lifecycle_add_child(struct tracer *tracer, struct thread *parent, tid_t tid,
                                   struct stop *first)
{
    tracer->newest = tid;
    if (!is_new_tracee(tracer, tid))
        return NULL;
    struct clone_request request = read_request(parent, tid);
    struct process *process = parent->process;
    if (!(request.flags & CLONE_THREAD)) {
        drain_thread(parent->events);
        process = add_child_process(tracer, process, tid, request.flags & CLONE_VM);
    }
    struct thread *child = tracer_add_thread(tracer, process, tid, THREAD_NEWBORN);
    child->vforked = request.flags & CLONE_VFORK && request.flags & CLONE_VM;
    if (!(request.flags & CLONE_THREAD) && !request.stack)
        inherit_stack(child, parent);
    return claim(tracer, tid, first) ? child : NULL;
}

void lifecycle_first_stop(struct tracer *tracer, struct thread *child)
{
    if (child->process->space->probed && tracer_finds_ring_register_taken(child))
        tracer_yields_ring_register(tracer, child);
    else if (child->process->space->probed)
        tracer_connect(tracer, child, registers_sp(thread_registers(child)));
    if (child->events->ring)
        throttle_add_thread(&tracer->drain.throttle, child->events);
}

struct thread *lifecycle_at_exec(struct tracer *tracer, pid_t pid)
{
    /* Whichever thread called exec now has the leader's id, and its old one reports no death. */
    tracer->newest = pid;
    unsigned long former = 0;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
    pid_t parent_pid = getpid();
    bool unwanted = false;
    enum space_fate fate = SPACE_STAYS;
    for (int i = 0; i < 2; i++) {
        struct thread *old = tracer_find(tracer, i ? (tid_t)former : pid);
        if (!old)
            continue;
        parent_pid = old->process->parent_pid;
        unwanted = old->process->unwanted;
        fate = old->process->space->fate;
        tracer_remove_thread(tracer, old);
    }
    if (unwanted || fate == SPACE_DETACHED) {
        if (!unwanted)
            tracer_mark_detached(tracer);
        privileges_detach_unwanted(tracer, pid);
        return NULL;
    }

    AUTO_FREE char *command = procfs_command(pid);
    struct process *process =
        tracer_add_process(tracer, pid, parent_pid, space_open(&tracer->modules, pid), command);
    struct thread *thread = tracer_add_thread(tracer, process, pid, THREAD_STOPPED);
    if (privileges_detach_at_exec(tracer, thread)) {
        tracer_remove_thread(tracer, thread);
        return NULL;
    }
    plant_at_exec(tracer, thread);
    return thread;
}
