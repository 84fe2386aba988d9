/* Calls `work` until its input ends. Meanwhile its child is in a wait that no ptrace stop can end:
 * that of a vfork parent. Once that is so, the launcher's process id is printed. */
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int input_has_ended(int timeout_ms)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, timeout_ms) > 0;
}

static _Noreturn void keep_parent_waiting(pid_t launcher)
{
    dprintf(STDOUT_FILENO, "%d\n", launcher);
    while (!input_has_ended(-1))
        continue;
    _exit(0);
}

__attribute__((noinline)) static void work(void)
{
    usleep(1000);
    __asm__ volatile("");
}

int main(void)
{
    pid_t launcher = getppid();
    if (fork() == 0) {
        // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
        if (vfork() == 0)
            keep_parent_waiting(launcher);
        // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
        _exit(0);
    }
    while (!input_has_ended(0))
        work();
    return wait(NULL) < 0;
}
