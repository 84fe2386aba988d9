#include "launcher/control/seize.h"

#include <inttypes.h>
#include <linux/kcmp.h>
#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "base/clock.h"
#include "launcher/target/arena_file.h"
#include "launcher/target/procfs.h"

#define SEIZE_PATIENCE_NS (2 * NS_PER_MS)

static bool reap_if_exited(pid_t pid, tid_t tid)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
        return true; /* An exec has given its id to another thread. */
    if (info.si_code == CLD_TRAPPED && info.si_status >> 8 == PTRACE_EVENT_EXIT)
        return ptrace(PTRACE_CONT, tid, NULL, NULL) == 0;
    if (!info.si_pid || info.si_code == CLD_TRAPPED)
        return false;
    /* The leader's death is the end of the process, which the session has to hear of. */
    if (tid != pid)
        waitpid(tid, NULL, __WALL);
    return true;
}

bool seize_reap_exited(struct tracer *tracer, pid_t pid)
{
    /* Some traced threads are not known yet: one that a seized thread has made, and one whose id an
     * exec changed while it was being seized. */
    AUTO_ARRAY number_list tids = procfs_list(pid, "task");
    array_each(tid, &tids)
        if (!tracer_find(tracer, *tid))
            reap_if_exited(pid, *tid);

    bool found = false;
    tracer_each(task, tracer)
        if (task->process->target.pid == pid && reap_if_exited(pid, task->thread.tid) &&
            task->thread.state != THREAD_EXITING) {
            tracer_end_task(tracer, task);
            found = true;
        }
    return found;
}

static void leave_seize(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    if (info->si_code == SI_TIMER)
        siglongjmp(*(sigjmp_buf *)info->si_value.sival_ptr, 1);
}

enum seize_result {
    SEIZE_DONE,
    SEIZE_FAILED,
    SEIZE_HELD_UP
};

/* A seize waits for an exec to end, and the exec for the launcher to reap the threads that it has
 * seized. The kernel restarts the seize after any signal, so only a jump gets out of it. */
static enum seize_result seize_or_give_up(tid_t tid)
{
    sigjmp_buf escape;
    timer_t timer;
    sigaction(SIGURG,
              &(struct sigaction){.sa_sigaction = leave_seize, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    struct sigevent expiry = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG, .sigev_value.sival_ptr = &escape};
    if (timer_create(CLOCK_MONOTONIC, &expiry, &timer) < 0)
        return stop_seize(tid, false) ? SEIZE_DONE : SEIZE_FAILED;
    if (sigsetjmp(escape, true)) {
        timer_delete(timer);
        return stop_is_tracee(tid) ? SEIZE_DONE : SEIZE_HELD_UP;
    }

    /* The session blocks the signal. The jump restores the mask too. */
    sigset_t expiry_signal, mask;
    sigemptyset(&expiry_signal);
    sigaddset(&expiry_signal, SIGURG);
    sigprocmask(SIG_UNBLOCK, &expiry_signal, &mask);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = SEIZE_PATIENCE_NS}, NULL);
    bool seized = stop_seize(tid, false);
    timer_settime(timer, 0, &(struct itimerspec){0}, NULL);
    timer_delete(timer);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return seized ? SEIZE_DONE : SEIZE_FAILED;
}

bool seize_thread(struct tracer *tracer, pid_t pid, tid_t tid, bool *reaped)
{
    if (stop_is_tracee(tid))
        return true;
    enum seize_result result;
    while ((result = seize_or_give_up(tid)) == SEIZE_HELD_UP)
        *reaped |= seize_reap_exited(tracer, pid);
    return result == SEIZE_DONE;
}

/* A thread may be traced already and yet have no task: a seized one has made it, or it was seized
 * in a try that an exec spoilt. No event would ever tell of the second kind. */
bool seize_new_threads(struct tracer *tracer, struct traced_process *process)
{
    bool changed = false;
    AUTO_ARRAY number_list tids = procfs_list(process->target.pid, "task");
    array_each(tid, &tids)
        if (!tracer_find(tracer, *tid) &&
            seize_thread(tracer, process->target.pid, *tid, &changed)) {
            tracer_add_task(tracer, process, *tid, THREAD_RUNNING);
            changed = true;
        }
    return changed;
}

static long compare_memory(tid_t one, tid_t other)
{
    return syscall(SYS_kcmp, one, other, KCMP_VM, 0, 0);
}

/* Containers often forbid kcmp. But the arena was mapped after the launcher came, so a process that
 * has it, and is no traced child, has it by sharing. */
static bool has_arena(pid_t pid, const struct probed_space *space)
{
    const struct map *map =
        space->arena ? maps_find(&space->target->maps, space->arena->address) : NULL;
    if (!map)
        return false;
    AUTO_FREE char *link =
        memory_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, map->start, map->end);
    char path[sizeof ARENA_PATH + 1] = "";
    return readlink(link, path, sizeof path - 1) > 0 && strcmp(path, ARENA_PATH) == 0;
}

static bool seize_sharer(struct tracer *tracer, struct probed_space *space, pid_t pid)
{
    bool changed = false;
    if (!seize_thread(tracer, pid, pid, &changed))
        return changed;
    AUTO_FREE char *status = procfs_read(pid, "status", NULL);
    AUTO_FREE char *command = procfs_command(pid);
    probed_space_share(space);
    struct traced_process *process =
        tracer_add_process(tracer, pid, (pid_t)procfs_field(status, "PPid", 10, 0), space, command);
    tracer_add_task(tracer, process, pid, THREAD_RUNNING);
    while (seize_new_threads(tracer, process))
        continue;
    return true;
}

/* With kcmp, they are looked for before the memory for probes is mapped; without it, after. */
static bool seize_sharers(struct tracer *tracer, const struct task *any)
{
    struct probed_space *space = any->process->space;
    bool can_compare = compare_memory(any->thread.tid, any->thread.tid) == 0, changed = false;
    if (space->change.kind != (can_compare ? CHANGE_PLACE : CHANGE_ACTIVATE))
        return false;
    AUTO_ARRAY number_list pids = procfs_list(getpid(), "..");
    array_each(pid, &pids)
        if (*pid > 0 &&
            (can_compare ? compare_memory(any->thread.tid, *pid) == 0 : has_arena(*pid, space)) &&
            !stop_is_tracee(*pid))
            changed |= seize_sharer(tracer, space, *pid);
    return changed;
}

/* A thread that was inside clone when it was seized may have made one that is not traced. */
bool seize_missed(struct tracer *tracer, const struct task *any)
{
    bool is_first_stop = any->process->space->change.kind == CHANGE_PLACE;
    return (is_first_stop && seize_new_threads(tracer, any->process)) || seize_sharers(tracer, any);
}
