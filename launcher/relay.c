#include "launcher/relay.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "launcher/program.h"
#include "launcher/target/stop.h"

/* A signal to the process group reaches the program by itself, and looks no different from one to
 * the launcher alone. So it is passed on only if the program does not get it about this soon. */
#define GRACE_NS (20 * NS_PER_MS)

/* With the real-time ones, all that can be caught and are not about the launcher's own doings. */
static const int RELAYED[] = {SIGHUP,   SIGINT,    SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2,
                              SIGALRM,  SIGVTALRM, SIGPROF, SIGXCPU, SIGIO,   SIGPWR,  SIGSTKFLT,
                              SIGWINCH, SIGCONT,   SIGTSTP, SIGTTIN, SIGTTOU};

void relay_add_signals(sigset_t *set)
{
    for (size_t i = 0; i < COUNT_OF(RELAYED); i++)
        sigaddset(set, RELAYED[i]);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
        sigaddset(set, signal);
}

static bool is_job_stop(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

void relay_received(struct relay *relay, const siginfo_t *info, uint64_t now_ns)
{
    int signal = info->si_signo;
    relay->asked_to_stop |= is_job_stop(signal);

    /* The terminal signals the whole group, but on a hangup only the leader of its session. */
    if (info->si_code == SI_KERNEL &&
        !(getsid(0) == getpid() && (signal == SIGHUP || signal == SIGCONT)) && signal != SIGALRM)
        return;
    __auto_type state = &relay->signals[signal];
    if (state->seen_ns && now_ns - state->seen_ns < GRACE_NS && state->seen_sender == info->si_pid)
        return;
    state->sender = info->si_pid;
    state->due_ns = state->due_ns ? state->due_ns : now_ns + GRACE_NS;
    relay->next_due_ns = relay->next_due_ns ? relay->next_due_ns : state->due_ns;
}

void relay_seen(struct relay *relay, const siginfo_t *info, uint64_t now_ns)
{
    if (info->si_code != SI_USER || info->si_pid == getpid())
        return;
    __auto_type state = &relay->signals[info->si_signo];
    state->seen_ns = now_ns;
    state->seen_sender = info->si_pid;
    if (state->sender == info->si_pid)
        state->due_ns = 0;
}

uint64_t relay_tick(struct relay *relay, uint64_t now_ns)
{
    if (relay->next_due_ns && relay->next_due_ns <= now_ns) {
        uint64_t next = UINT64_MAX;
        for (int signal = 1; signal < NSIG; signal++) {
            uint64_t *due = &relay->signals[signal].due_ns;
            if (*due && *due <= now_ns) {
                kill(relay->program, signal);
                *due = 0;
            }
            next = *due ? MIN(next, *due) : next;
        }
        relay->next_due_ns = next == UINT64_MAX ? 0 : next;
    }
    return relay->next_due_ns ? relay->next_due_ns : UINT64_MAX;
}

static bool is_in_foreground(void)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

/* Whoever stops the program alone will continue it alone, which a stopped launcher would block. */
void relay_program_stopped(struct relay *relay, int signal)
{
    if (!relay->asked_to_stop && !(is_job_stop(signal) && is_in_foreground()))
        return;
    relay->asked_to_stop = false;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    (void)raise(signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

int relay_until_exit(struct relay *relay, const sigset_t *signals)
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
        if (at_exit_stop || (waited && waited != relay->program))
            continue;
        if (waited && !WIFSTOPPED(status))
            return stop_classify(status).exit_status;
        if (waited)
            relay_program_stopped(relay, WSTOPSIG(status));

        /* With no way to see what the program gets, a grace period would only delay. */
        relay_tick(relay, UINT64_MAX);
        siginfo_t info;
        if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD && info.si_signo != SIGUSR1)
            relay_received(relay, &info, clock_now_ns());
    }
}
