#include "launcher/control/witness.h"

#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/kernel.h"
#include "launcher/target/procfs.h"

/* The witness's only descriptor. */
#define WITNESS_SOCKET 0

/* A witness that is silent for this long is taken to have been stopped along with its group. */
#define SILENCE_MS 500

/* Keeps a flood of one signal from holding up the launcher. */
#define MAX_MERGED 8

static bool take_pending(int signal, siginfo_t *info)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return sigtimedwait(&set, info, &(struct timespec){0}) == signal;
}

/* The kernel signals a group's newest member first, so the witness has its copy before the launcher
 * does. It holds the task list's lock until all have theirs, and setpgid waits for that lock. So by
 * the time of an answer, the launcher has been sent the signal that the answer is about. */
static _Noreturn void *answer_questions(void *unused)
{
    (void)unused;
    for (int signal; recv(WITNESS_SOCKET, &signal, sizeof signal, 0) == sizeof signal;) {
        siginfo_t info = {0};
        if (take_pending(signal, &info))
            setpgid(0, getpgrp());
        send(WITNESS_SOCKET, &info, sizeof info, MSG_NOSIGNAL);
    }
    _exit(0);
}

/* pkill, killall and pidof must not take the witness for the launcher. A process whose first thread
 * has ended shows neither a command line nor an executable. */
static _Noreturn void become_witness(int socket)
{
    prctl(PR_SET_NAME, "signal-witness");
    /* That also frees a descriptor for listing the others. */
    if (dup2(socket, WITNESS_SOCKET) != socket)
        close(socket);
    number_list fds = procfs_list(getpid(), "fd");
    array_each(fd, &fds)
        if (*fd != WITNESS_SOCKET)
            close(*fd);
    pthread_t thread;
    if (pthread_create(&thread, NULL, answer_questions, NULL) == 0)
        syscall(SYS_exit, 0);
    answer_questions(NULL);
}

void witness_start(struct witness *witness)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        become_witness(sockets[1]);
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(sockets[1]);
    if (pid > 0)
        *witness = (struct witness){pid, sockets[0]};
    else
        close(sockets[0]);
}

/* Takes one pending `signal` from the witness: `copy` is zeroed if it has none. False if there is
 * no witness. */
static bool ask(const struct witness *witness, int signal, siginfo_t *copy)
{
    if (!witness->pid || send(witness->socket, &signal, sizeof signal, MSG_NOSIGNAL) < 0)
        return false;
    while (poll(&(struct pollfd){.fd = witness->socket, .events = POLLIN}, 1, SILENCE_MS) == 0)
        kill(witness->pid, SIGCONT);
    return recv(witness->socket, copy, sizeof *copy, 0) == sizeof *copy;
}

bool witness_saw(const struct witness *witness, const siginfo_t *info)
{
    int signal = info->si_signo;
    if (!signal_is_standard(signal) && info->si_code == SI_QUEUE)
        return false;
    siginfo_t copy, merged;
    if (!ask(witness, signal, &copy))
        return info->si_code == SI_KERNEL && signal != SIGALRM && signal != SIGHUP;
    if (!copy.si_signo || !signal_is_standard(signal))
        return copy.si_signo != 0;

    /* Signals that merged in the witness may not have merged here, so both are emptied. */
    bool same_sender = copy.si_pid == info->si_pid;
    for (int i = 0; i < MAX_MERGED && copy.si_signo && take_pending(signal, &merged); i++)
        if (!ask(witness, signal, &copy))
            break;
    return same_sender;
}

void witness_end(struct witness *witness)
{
    if (!witness->pid)
        return;
    close(witness->socket);

    /* The launcher's own waits may have collected it, if somebody killed it. */
    siginfo_t info;
    if (waitid(P_PID, (id_t)witness->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
    *witness = (struct witness){0};
}
