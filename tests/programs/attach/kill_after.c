/* Usage: kill_after N COMMAND...
 * Kills COMMAND as soon as it has changed another process N times: by a write to its memory, or by
 * a ptrace request that does more than read. Exits with 0 if it did, and with 3 if COMMAND
 * succeeded before that. If STOP_FIRST names a process, that one is stopped just before the kill,
 * so that its threads stay wherever COMMAND had them. If ONLY_WRITES is set, ptrace requests do
 * not count. */
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSCALL_STOP (SIGTRAP | 0x80)

/* x86-64's PTRACE_GETREGS. */
#define GET_REGISTERS 12

static bool only_reads(unsigned long long request)
{
    return request == GET_REGISTERS || request == PTRACE_GETREGSET || request == PTRACE_PEEKDATA ||
           request == PTRACE_GETSIGINFO || request == PTRACE_GETSIGMASK ||
           request == PTRACE_GETEVENTMSG || request == PTRACE_GET_SYSCALL_INFO;
}

static bool has_made_change(pid_t pid)
{
    static bool is_changing;
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof call, &call);
    if (call.op != PTRACE_SYSCALL_INFO_ENTRY)
        return is_changing && call.op == PTRACE_SYSCALL_INFO_EXIT;
    is_changing =
        call.entry.nr == SYS_pwrite64 || call.entry.nr == SYS_process_vm_writev ||
        (call.entry.nr == SYS_ptrace && !only_reads(call.entry.args[0]) && !getenv("ONLY_WRITES"));
    return false;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long left = strtol(argv[1], NULL, 10);
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(argv[2], argv + 2);
        _exit(127);
    }
    int status;
    waitpid(pid, &status, 0);
    ptrace(PTRACE_SETOPTIONS, pid, NULL, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL));
    for (long signal = 0; left;) {
        ptrace(PTRACE_SYSCALL, pid, NULL, signal);
        if (waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status))
            return status == 0 ? 3 : 1;
        signal = WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
        left -= !signal && has_made_change(pid);
    }
    if (getenv("STOP_FIRST"))
        kill((pid_t)strtol(getenv("STOP_FIRST"), NULL, 10), SIGSTOP);
    kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    return 0;
}
