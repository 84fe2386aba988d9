#include "launcher/control/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>

#include "launcher/control/seize.h"
#include "launcher/probes/plant.h"
#include "launcher/probes/stale_probes.h"
#include "launcher/target/procfs.h"

/* In an exec, a threaded process looks dead or out of reach for a moment, so looks are repeated. */
#define TRIES 20
#define RETRY_US 2000
#define MAX_EXECS 1000

#define PF_KTHREAD 0x00200000
#define YAMA_PATH "/proc/sys/kernel/yama/ptrace_scope"

static bool has_exited(const char *status)
{
    return procfs_state(status) == 'Z' || procfs_state(status) == 'X';
}

/* The flags are the seventh field after the name, which may hold anything. */
static bool is_kernel_thread(pid_t pid)
{
    AUTO_FREE char *stat = procfs_read(pid, "stat", NULL);
    const char *field = stat ? strrchr(stat, ')') : NULL;
    for (int i = 0; field && i < 7; i++)
        field = strchr(field + 1, ' ');
    return field && strtoul(field, NULL, 10) & PF_KTHREAD;
}

static int yama_scope(void)
{
    AUTO_CLOSE int fd = open(YAMA_PATH, O_RDONLY | O_CLOEXEC);
    char digit;
    return fd >= 0 && read(fd, &digit, 1) == 1 ? digit - '0' : 0;
}

static struct error *explain_refusal(pid_t pid, tid_t tid)
{
    AUTO_FREE char *status = procfs_read(tid, "status", NULL);
    AUTO_FREE char *own = procfs_read(getpid(), "status", NULL);
    if (has_exited(status))
        return error_new("process %d has exited", pid);
    pid_t tracer = (pid_t)procfs_field(status, "TracerPid", 10, 0);
    if (tracer)
        return error_new(
            "process %d is already traced by process %d; detach that debugger or profiler first",
            pid, tracer);

    bool capable = procfs_field(own, "CapEff", 16, 0) >> CAP_SYS_PTRACE & 1;
    uid_t owner = (uid_t)procfs_field(status, "Uid", 10, 0);
    int scope = yama_scope();
    if (scope >= 3)
        return error_new("cannot attach to process %d: kernel.yama.ptrace_scope is 3, which "
                         "forbids ptrace until the next boot",
                         pid);
    if (!capable && geteuid() == 0)
        return error_new(
            "cannot attach to process %d without the capability CAP_SYS_PTRACE; start the "
            "container with --cap-add SYS_PTRACE, or launch the program with cyglaunch",
            pid);
    if (!capable && owner != getuid())
        return error_new(
            "process %d belongs to another user (uid %u); run cyglaunch as that user, or with sudo",
            pid, owner);
    if (!capable && scope)
        return error_new("cannot attach to process %d: kernel.yama.ptrace_scope is %d; use sudo, "
                         "set it to 0, or launch the program with cyglaunch",
                         pid, scope);
    if (!capable && procfs_field(own, "Seccomp", 10, 0) == 0)
        return error_new("cannot attach to process %d: it has changed its user or group, has "
                         "capabilities, or is not dumpable; use sudo",
                         pid);
    return error_new("cannot attach to process %d: it is not dumpable, or a security policy "
                     "forbids ptrace; in a container, add --cap-add SYS_PTRACE",
                     pid);
}

static tid_t find_live_thread(pid_t pid)
{
    AUTO_ARRAY number_list tids = procfs_list(pid, "task");
    array_each(tid, &tids) {
        AUTO_FREE char *status = procfs_read(*tid, "status", NULL);
        if (!has_exited(status))
            return *tid;
    }
    return 0;
}

bool attach_is_alive(pid_t pid)
{
    return find_live_thread(pid) != 0;
}

static struct error *look_at(pid_t id, struct attach_target *target)
{
    AUTO_FREE char *status = procfs_read(id, "status", NULL);
    if (!status && kill(id, 0) < 0 && errno == EPERM)
        return error_new(
            "process %d belongs to another user; run cyglaunch as that user, or with sudo", id);
    if (!status)
        return error_new("no such process: %d; in a container, use the id that ps shows there", id);
    pid_t pid = (pid_t)procfs_field(status, "Tgid", 10, (uint64_t)id);
    if (pid == getpid())
        return error_new("process %d is cyglaunch itself", pid);
    if (is_kernel_thread(pid))
        return error_new("process %d is a kernel thread, which has no program to probe; use perf",
                         pid);
    *target = (struct attach_target){pid, (pid_t)procfs_field(status, "PPid", 10, 0),
                                     find_live_thread(pid)};
    if (!target->live_tid)
        return error_new(
            "process %d is a zombie: it has exited, and its parent %d has yet to wait for it", pid,
            target->parent_pid);

    /* Opening its memory takes the same permission as attaching. */
    AUTO_FREE char *live_status = procfs_read(target->live_tid, "status", NULL);
    AUTO_CLOSE int memory = procfs_open(target->live_tid, "mem", O_RDWR);
    return memory < 0 || procfs_field(live_status, "TracerPid", 10, 0)
               ? explain_refusal(pid, target->live_tid)
               : NULL;
}

struct error *attach_find(pid_t id, struct attach_target *target)
{
    struct error *error = look_at(id, target);
    for (int tries = 1; error && tries < TRIES; tries++) {
        error_free(error);
        usleep(RETRY_US);
        error = look_at(id, target);
    }
    return error;
}

static struct error *check_no_other_tracer(const struct tracer *tracer, pid_t pid)
{
    AUTO_ARRAY number_list tids = procfs_list(pid, "task");
    array_each(tid, &tids) {
        if (tracer_find(tracer, *tid))
            continue;
        AUTO_FREE char *status = procfs_read(*tid, "status", NULL);
        pid_t other = (pid_t)procfs_field(status, "TracerPid", 10, 0);
        if (other && other != getpid() && !has_exited(status))
            return explain_refusal(pid, *tid);
    }
    return NULL;
}

static struct probed_space *open_and_plan(struct tracer *tracer, tid_t tid)
{
    struct probed_space *space = probed_space_open(&tracer->prober, tid);
    if (space->wants_probes)
        plant_plan(space, tid);
    return space;
}

/* The plans are kept, but the space is opened again: the process may exec before it is seized. */
void attach_plan(struct tracer *tracer, pid_t pid)
{
    tid_t tid = find_live_thread(pid);
    if (tid)
        probed_space_release(open_and_plan(tracer, tid));
}

static tid_t seize_first_thread(struct tracer *tracer, pid_t pid)
{
    for (int tries = 0; tries < TRIES; tries++) {
        tid_t tid = find_live_thread(pid);
        if (tid && seize_thread(tracer, pid, tid, &(bool){false}))
            return tid;
        usleep(RETRY_US);
    }
    return 0;
}

/* The memory that was opened before an exec has nothing left to read. */
static bool has_been_replaced(struct probed_space *space)
{
    uint8_t byte;
    array_each(mapping, &space->code->mappings)
        if (space_read(space->target, mapping->start, &byte, sizeof byte))
            return false;
    return true;
}

/* A thread that is not seized yet can call exec unseen, and that ends all the others. Then `*out`
 * is NULL, and the new program has to be seized. */
static struct error *seize_program(struct tracer *tracer, const struct attach_target *target,
                                   struct task **out)
{
    tid_t first = seize_first_thread(tracer, target->pid);
    if (!first)
        return explain_refusal(target->pid, target->live_tid);
    struct probed_space *space = open_and_plan(tracer, first);
    AUTO_FREE char *command = procfs_command(first);
    struct traced_process *process =
        tracer_add_process(tracer, target->pid, target->parent_pid, space, command);
    *out = tracer_add_task(tracer, process, first, THREAD_RUNNING);
    while (seize_new_threads(tracer, process))
        continue;
    if (!has_been_replaced(space)) {
        struct error *error = check_no_other_tracer(tracer, target->pid);
        if (error)
            pending_change_set(space, CHANGE_DETACH);
        return error;
    }
    seize_reap_exited(tracer, target->pid);
    tracer_each(task, tracer)
        if (task->process->target.pid == target->pid)
            tracer_remove_task(tracer, task);
    *out = NULL;
    return NULL;
}

struct error *attach_seize(struct tracer *tracer, const struct attach_target *target)
{
    struct task *first = NULL;
    for (int tries = 0; !first; tries++) {
        if (tries == MAX_EXECS)
            return error_new("process %d calls exec faster than it can be attached to",
                             target->pid);
        TRY(seize_program(tracer, target, &first));
    }

    /* From here on, every new signal frame is seen as it is made. */
    struct probed_space *space = first->process->space;

    code_map_refresh(space->code, find_live_thread(target->pid));
    contexts_begin_search(space->target);
    space->has_stale_probes = stale_probes_exist(space);
    if (space->has_stale_probes || (space->wants_probes && !tracer->paused))
        pending_change_set(space, CHANGE_PLACE);
    return NULL;
}
