#include "launcher/target/stop.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#define SYSCALL_SIGNAL (SIGTRAP | 0x80)

struct stop stop_classify(int wait_status)
{
    if (WIFEXITED(wait_status))
        return (struct stop){STOP_DIED, .exit_status = WEXITSTATUS(wait_status)};
    if (WIFSIGNALED(wait_status))
        return (struct stop){STOP_DIED, .signal = WTERMSIG(wait_status),
                             .exit_status = 128 + WTERMSIG(wait_status)};

    int signal = WSTOPSIG(wait_status);
    switch (wait_status >> 16) {
    case 0:
        return (struct stop){signal == SYSCALL_SIGNAL ? STOP_SYSCALL : STOP_SIGNAL,
                             .signal = signal};
    case PTRACE_EVENT_STOP:
        return (struct stop){signal == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP, .signal = signal};
    case PTRACE_EVENT_EXIT:
        return (struct stop){.kind = STOP_EXITING};
    case PTRACE_EVENT_EXEC:
        return (struct stop){.kind = STOP_EXEC};
    default:
        return (struct stop){.kind = STOP_CLONE};
    }
}

bool stop_seize(tid_t tid, bool dies_with_launcher)
{
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
    return ptrace(PTRACE_SEIZE, tid, NULL,
                  options | (dies_with_launcher ? PTRACE_O_EXITKILL : 0)) == 0;
}

/* __WCLONE leaves out the launcher's ordinary children, but no tracee. */
bool stop_is_tracee(tid_t tid)
{
    siginfo_t info;
    return waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0;
}

void stop_ask_for_signals(void)
{
    (void)signal(SIGCHLD, SIG_DFL);
}
