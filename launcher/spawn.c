#include "launcher/spawn.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "launcher/program.h"
#include "launcher/stop.h"

/* If the launcher dies before it has seized the child, the socket closes and nothing runs. */
static _Noreturn void run_when_seized(int socket, const char *path, char **argv,
                                      const sigset_t *signal_mask)
{
    char go;
    if (read(socket, &go, 1) != 1)
        _exit(EXIT_LAUNCHER_FAILED);
    sigprocmask(SIG_SETMASK, signal_mask, NULL);
    execvp(path, argv);
    send(socket, &errno, sizeof errno, MSG_NOSIGNAL);
    _exit(EXIT_CANNOT_RUN);
}

static struct error *explain_death(int socket, const char *path)
{
    int errnum;
    if (recv(socket, &errnum, sizeof errnum, MSG_DONTWAIT) != sizeof errnum)
        return error_new("%s was killed before it started", path);
    if (errnum == ENOENT)
        return error_new(
            "cannot run %s: the interpreter on its #! line is missing, or the line ends in CRLF",
            path);
    errno = errnum;
    return error_errno("cannot run %s", path);
}

struct error *spawn_program(const char *path, char **argv, const sigset_t *signal_mask, pid_t *pid,
                            int *exit_status)
{
    *exit_status = EXIT_LAUNCHER_FAILED;
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_errno("cannot start %s", path);
    AUTO_CLOSE int socket = sockets[0];
    *pid = fork();
    if (*pid == 0) {
        close(socket);
        run_when_seized(sockets[1], path, argv, signal_mask);
    }
    close(sockets[1]);
    if (*pid < 0)
        return error_errno("cannot start %s", path);
    if (!stop_seize(*pid, true))
        return error_errno("cannot trace %s (is cyglaunch itself being traced, or is ptrace "
                           "forbidden by kernel.yama.ptrace_scope or a container?)",
                           path);

    /* A launcher that inherits an ignored SIGCHLD would hear of no stop. The child keeps it. */
    (void)signal(SIGCHLD, SIG_DFL);
    send(socket, "", 1, MSG_NOSIGNAL);
    for (int status; waitpid(*pid, &status, __WALL) == *pid;) {
        struct stop stop = stop_classify(status);
        if (stop.kind == STOP_EXEC)
            return NULL;
        if (stop.kind == STOP_DIED) {
            *exit_status = stop.exit_status;
            break;
        }
        ptrace(PTRACE_CONT, *pid, NULL, (long)(stop.kind == STOP_SIGNAL ? stop.signal : 0));
    }
    return explain_death(socket, path);
}
