#include "launcher/control/signal_forwarding.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "launcher/host/bus_error.h"
#include "launcher/target/procfs.h"
#include "launcher/target/program.h"
#include "launcher/target/stop.h"

/* The longest that a signal waits for its sender to finish. */
#define MAX_WAIT_NS (20 * NS_PER_MS)
#define RETRY_NS (200 * NS_PER_US)

/* Marks a signal whose code had to be changed. It goes in si_stime, and the true code in si_utime:
 * the kernel carries both along, and neither means anything in such a signal. */
#define CHANGED_CODE_MARK INT64_C(0x6379676c61756e63)

/* Marks in the same way a real-time signal that stands for a SIGBUS. */
#define BUS_ERROR_MARK (CHANGED_CODE_MARK + 1)

/* With the real-time ones, all that can be caught, but for SIGBUS. A fault of the launcher's own
 * ends it whether or not the signal is blocked. */
static const int FORWARDED[] = {SIGHUP,  SIGINT,    SIGQUIT, SIGILL,   SIGTRAP, SIGABRT, SIGFPE,
                                SIGUSR1, SIGSEGV,   SIGUSR2, SIGPIPE,  SIGALRM, SIGTERM, SIGSTKFLT,
                                SIGCONT, SIGTSTP,   SIGTTIN, SIGTTOU,  SIGURG,  SIGXCPU, SIGXFSZ,
                                SIGPROF, SIGVTALRM, SIGIO,   SIGWINCH, SIGPWR,  SIGSYS,  SIGCHLD};

void forwarding_add_signals(sigset_t *set)
{
    for (size_t i = 0; i < COUNT_OF(FORWARDED); i++)
        sigaddset(set, FORWARDED[i]);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
        sigaddset(set, signal);
}

/* SIGBUS cannot be blocked, since the launcher handles those of its own faults. So one that was
 * sent joins the others under the number of a signal that is blocked, and that queues. */
static void queue_bus_error(const siginfo_t *info)
{
    siginfo_t queued = *info;
    queued.si_code = SI_QUEUE;
    queued.si_utime = info->si_code;
    queued.si_stime = BUS_ERROR_MARK;
    syscall(SYS_rt_sigqueueinfo, getpid(), SIGRTMAX, &queued);
}

static siginfo_t as_sent(siginfo_t info)
{
    if (info.si_code == SI_QUEUE && info.si_stime == BUS_ERROR_MARK) {
        info.si_signo = SIGBUS;
        info.si_code = (int)info.si_utime;
        info.si_utime = info.si_stime = 0;
    }
    return info;
}

void forwarding_start(struct forwarding *forwarding, pid_t target, bool launched)
{
    bus_error_read_zeros(queue_bus_error);
    forwarding->program = launched ? target : 0;
    if (getpgid(target) == getpgrp() || launched)
        witness_start(&forwarding->witness);
}

void forwarding_end(struct forwarding *forwarding)
{
    witness_end(&forwarding->witness);
    array_free(&forwarding->queue);
}

static bool is_job_stop(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* 0 if the kernel sent it, or a process outside this pid namespace. */
static pid_t sender_of(const siginfo_t *info)
{
    int code = info->si_code;
    return code == SI_USER || code == SI_QUEUE || code == SI_TKILL ? info->si_pid : 0;
}

/* Whether the launcher traces the process or one of its ancestors, or is such an ancestor. */
static bool is_in_run(pid_t pid)
{
    uint64_t launcher = (uint64_t)getpid();
    while (pid > 0 && (uint64_t)pid != launcher) {
        AUTO_FREE char *status = procfs_read(pid, "status", NULL);
        if (procfs_field(status, "TracerPid", 10, 0) == launcher)
            return true;
        pid = (pid_t)procfs_field(status, "PPid", 10, 0);
    }
    return pid > 0;
}

/* A process may name another as a signal's sender, but not under the code of kill or of the kernel.
 * False if the receiver's queue is full. */
static bool pass_on(pid_t receiver, siginfo_t info)
{
    if (info.si_code >= 0 || info.si_code == SI_TKILL) {
        info.si_utime = info.si_code;
        info.si_stime = CHANGED_CODE_MARK;
        info.si_code = SI_QUEUE;
    }
    return syscall(SYS_rt_sigqueueinfo, receiver, info.si_signo, &info) == 0 || errno != EAGAIN;
}

void forwarding_restore_info(const struct thread *thread)
{
    siginfo_t info;
    if (!thread_signal_info(thread, &info) || info.si_code != SI_QUEUE ||
        info.si_stime != CHANGED_CODE_MARK)
        return;
    info.si_code = (int)info.si_utime;
    info.si_utime = info.si_stime = 0;
    thread_set_signal_info(thread, &info);
}

/* The parent knows the program by the launcher's id, so that is the right sender. */
static void pass_to_parent(const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE)
        sigqueue(getppid(), info->si_signo, info->si_value);
    else
        kill(getppid(), info->si_signo);
}

/* The program has got the signal by itself, unless it has left the group. */
static void at_group_signal(struct forwarding *forwarding, const siginfo_t *info, bool from_run)
{
    size_t kept = 0;
    array_each(queued, &forwarding->queue)
        if (queued->info.si_signo != info->si_signo || !signal_is_standard(info->si_signo) ||
            sender_of(&queued->info) != sender_of(info))
            forwarding->queue.items[kept++] = *queued;
    bool merged = kept < forwarding->queue.count;
    forwarding->queue.count = kept;

    /* In the launcher's place it would have led this group, and could not have started another. */
    pid_t group = getpgid(forwarding->program);
    if (group == forwarding->program && getpgrp() == getpid() && !from_run)
        kill(-group, info->si_signo);
    else if (group != getpgrp() && merged)
        pass_on(forwarding->program, *info);
}

/* What the kernel sends to the launcher alone is about the launcher, but for a hangup and for an
 * alarm that it inherited. */
static bool is_about_launcher(const siginfo_t *info)
{
    int signal = info->si_signo;
    return info->si_code == SI_KERNEL && signal != SIGHUP && signal != SIGCONT && signal != SIGALRM;
}

bool forwarding_received(struct forwarding *forwarding, const siginfo_t *taken, uint64_t now_ns)
{
    const siginfo_t sent = as_sent(*taken), *info = &sent;

    /* The kernel tells it of a child, or a write of its own has failed. */
    if ((info->si_signo == SIGCHLD && info->si_code > 0) || sender_of(info) == getpid())
        return false;
    bool to_group = witness_saw(&forwarding->witness, info), from_run = is_in_run(sender_of(info));

    if (info->si_signo == SIGUSR1 && !to_group && forwarding->program_switches)
        return true;

    /* A process in the run has the launcher's id from getppid, unless it means init. */
    if (from_run && !to_group && forwarding->program && getppid()) {
        pass_to_parent(info);
        return false;
    }
    if (!forwarding->program || forwarding->program_ended)
        return !(to_group && from_run);
    if (info->si_signo == SIGUSR1 && !to_group && !from_run)
        return true;

    forwarding->asked_to_stop |= is_job_stop(info->si_signo);
    if (to_group)
        at_group_signal(forwarding, info, from_run);
    else if (!is_about_launcher(info))
        array_push(&forwarding->queue, (struct forwarded_signal){*info, now_ns});
    return false;
}

static bool is_pending(int signal)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal);
}

/* timeout and the like signal their child and then its group. The two come so close together that
 * they merge in a program, so the first must not be passed on while its sender is between them. */
static bool may_be_repeated(const struct forwarded_signal *queued, uint64_t now_ns)
{
    const siginfo_t *info = &queued->info;
    if (!signal_is_standard(info->si_signo) || now_ns >= queued->received_ns + MAX_WAIT_NS)
        return false;
    AUTO_FREE char *status = sender_of(info) ? procfs_read(sender_of(info), "status", NULL) : NULL;
    return procfs_state(status) == 'R' || is_pending(info->si_signo);
}

/* SIGCONT and the stop signals discard each other, here and in the witness. */
static bool is_overtaken(int signal)
{
    if (signal == SIGCONT)
        return is_pending(SIGTSTP) || is_pending(SIGTTIN) || is_pending(SIGTTOU);
    return is_job_stop(signal) && is_pending(SIGCONT);
}

uint64_t forwarding_tick(struct forwarding *forwarding, uint64_t now_ns)
{
    size_t done = 0;
    array_each(queued, &forwarding->queue) {
        bool is_void = forwarding->program_ended || is_overtaken(queued->info.si_signo);
        if (!is_void &&
            (may_be_repeated(queued, now_ns) || !pass_on(forwarding->program, queued->info)))
            break;
        done++;
    }
    forwarding->queue.count -= done;
    if (!forwarding->queue.count)
        return UINT64_MAX;
    memmove(forwarding->queue.items, forwarding->queue.items + done,
            forwarding->queue.count * sizeof *forwarding->queue.items);
    return now_ns + RETRY_NS;
}

static bool is_in_foreground(void)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

/* Whoever stops the program alone will continue it alone, which a stopped launcher would block. */
void forwarding_program_stopped(struct forwarding *forwarding, int signal)
{
    if (!forwarding->asked_to_stop && !(is_job_stop(signal) && is_in_foreground()))
        return;
    forwarding->asked_to_stop = false;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    (void)raise(signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

int forwarding_until_exit(struct forwarding *forwarding, const sigset_t *signals)
{
    for (;;) {
        int status;
        pid_t waited = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL);
        if (waited < 0)
            return EXIT_LAUNCHER_FAILED;
        /* Threads that were exiting could not be detached, and hold up their leader. */
        bool at_exit_stop = waited && stop_classify(status).kind == STOP_EXITING;
        if (at_exit_stop)
            ptrace(PTRACE_DETACH, waited, NULL, NULL);
        if (at_exit_stop || (waited && waited != forwarding->program))
            continue;
        if (waited && !WIFSTOPPED(status))
            return stop_classify(status).exit_status;
        if (waited)
            forwarding_program_stopped(forwarding, WSTOPSIG(status));

        uint64_t now_ns = clock_now_ns();
        bool waits = forwarding_tick(forwarding, now_ns) != UINT64_MAX;
        siginfo_t info;
        if (sigtimedwait(signals, &info, waits ? &(struct timespec){0, RETRY_NS} : NULL) > 0)
            forwarding_received(forwarding, &info, clock_now_ns());
    }
}
