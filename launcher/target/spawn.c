#include "launcher/target/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "launcher/target/procfs.h"
#include "launcher/target/program.h"
#include "launcher/target/stop.h"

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

/* A pipe closes only when all its holders have closed it. The launcher's own descriptors are those
 * that close on exec. Folders stay, since -o may name one through /dev/fd. */
static void drop_inherited_descriptors(void)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    AUTO_ARRAY number_list fds = procfs_list(getpid(), "fd");
    array_each(fd, &fds) {
        struct stat file;
        if (*fd != STDERR_FILENO && fcntl(*fd, F_GETFD) == 0 && fstat(*fd, &file) == 0 &&
            !S_ISDIR(file.st_mode))
            dup2(null, *fd);
    }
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

    stop_ask_for_signals();
    drop_inherited_descriptors();
    send(socket, "", 1, MSG_NOSIGNAL);
    /* A library such as ThreadSanitizer's starts a thread in the child. That is traced too, and the
     * exec waits until it has ended. */
    int status;
    for (tid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        struct stop stop = stop_classify(status);
        if (stop.kind == STOP_EXEC)
            return NULL;
        if (stop.kind == STOP_DIED && tid == *pid) {
            *exit_status = stop.exit_status;
            break;
        }
        ptrace(PTRACE_CONT, tid, NULL, (long)(stop.kind == STOP_SIGNAL ? stop.signal : 0));
    }
    return explain_death(socket, path);
}
