/* Calls that the kernel does not restart after a stop still run for their whole timeout, and no
 * longer, while ignored signals arrive. A handled signal still interrupts them. */
#include "hazard.h"

#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>

enum {
    WAIT_MS = 60
};

static const struct timespec limit = {.tv_nsec = WAIT_MS * 1000000L};
static int poller, semaphore, uring, quiet[2], full[2], listener;
static aio_context_t aio;
static sigset_t unsent;
static struct epoll_event event;
static char byte;

static bool timed_out(long result, int error)
{
    return result == -1 && errno == error;
}

/* Whether the call ended as it does at its timeout. */
PROBED bool wait_in(int call)
{
    struct sembuf take = {.sem_op = -1};
    struct io_event completion;
    struct io_uring_getevents_arg extended = {.ts = (uintptr_t)&limit};
    switch (call) {
    case 0:
        return epoll_wait(poller, &event, 1, WAIT_MS) == 0;
    case 1:
        return epoll_pwait(poller, &event, 1, WAIT_MS, &unsent) == 0;
    case 2:
        return syscall(SYS_epoll_pwait2, poller, &event, 1, &limit, NULL, 0) == 0;
    case 3:
        return timed_out(sigtimedwait(&unsent, NULL, &limit), EAGAIN);
    case 4:
        return timed_out(semtimedop(semaphore, &take, 1, &limit), EAGAIN);
    case 5:
        return syscall(SYS_io_getevents, aio, 1, 1, &completion, &limit) == 0;
    case 6:
        return syscall(SYS_io_pgetevents, aio, 1, 1, &completion, &limit, NULL) == 0;
    case 7:
        return timed_out(read(quiet[0], &byte, 1), EAGAIN);
    case 8:
        return timed_out(recv(quiet[0], &byte, 1, 0), EAGAIN);
    case 9:
        return timed_out(send(full[0], &byte, 1, 0), EAGAIN);
    case 10:
        return timed_out(accept(listener, NULL, NULL), EAGAIN);
    case 11:
        return poll(NULL, 0, WAIT_MS) == 0;
    case 12:
        return nanosleep(&limit, NULL) == 0;
    default:
        /* Many containers forbid io_uring. */
        if (uring < 0)
            return nanosleep(&limit, NULL) == 0;
        return timed_out(syscall(SYS_io_uring_enter, uring, 0, 1,
                                 IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &extended,
                                 sizeof(extended)),
                         ETIME);
    }
}

enum {
    CALLS = 14
};

static _Atomic bool finished[CALLS + 1];
static _Thread_local volatile bool handled;

static void on_signal(int number, siginfo_t *info, void *context)
{
    handled = true;
}

/* The signals go on until the call ends, so one whose timeout starts afresh would never end. */
PROBED void *undisturbed(void *argument)
{
    long call = (long)argument;
    double start = seconds();
    bool ended_well = wait_in(call);
    double taken = seconds() - start;
    if (!ended_well || taken < (WAIT_MS - 10) / 1000.0)
        printf("call %ld: errno %d after %f s\n", call, errno, taken);
    finished[call] = true;
    return NULL;
}

PROBED void *interrupted(void *argument)
{
    CHECK(timed_out(epoll_wait(poller, &event, 1, -1), EINTR) && handled);
    finished[CALLS] = true;
    return NULL;
}

PROBED void *without_timeout(void *argument)
{
    CHECK(semop(semaphore, &(struct sembuf){.sem_num = 1, .sem_op = -1}, 1) == 0);
    return NULL;
}

/* A wait that began long before its first stop ends before one that started afresh there would. */
static void check_late_stop(void)
{
    signal(SIGALRM, SIG_IGN);
    ualarm(490000, 0);
    double start = seconds();
    CHECK(epoll_wait(poller, &event, 1, 500) == 0 && seconds() - start >= 0.5);
    CHECK(seconds() - start < 0.98);
}

static void remove_semaphore(void)
{
    semctl(semaphore, 0, IPC_RMID);
}

static void open_all(void)
{
    poller = epoll_create1(0);
    semaphore = semget(IPC_PRIVATE, 2, 0600);
    atexit(remove_semaphore);
    uring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    CHECK(syscall(SYS_io_setup, 1, &aio) == 0);
    sigaddset(&unsent, SIGUSR2);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, quiet) == 0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, full) == 0);
    while (send(full[0], &byte, 1, MSG_DONTWAIT) == 1)
        continue;
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, &(struct sockaddr){AF_UNIX}, sizeof(sa_family_t)) == 0);
    CHECK(listen(listener, 1) == 0);
    struct timeval timeout = {.tv_usec = WAIT_MS * 1000L};
    setsockopt(quiet[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    setsockopt(full[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

int main(void)
{
    open_all();
    signal(SIGHUP, SIG_IGN);
    handle(SIGUSR1, on_signal, SA_RESTART);
    pthread_t threads[CALLS + 1], patient = start_thread_at(without_timeout, NULL);
    for (long call = 0; call <= CALLS; call++)
        threads[call] = start_thread_at(call < CALLS ? undisturbed : interrupted, (void *)call);
    for (int round = 0, left = 1; left; round++) {
        left = 0;
        for (int call = 0; call <= CALLS; call++) {
            left += !finished[call];
            pthread_kill(threads[call], round % 2 ? SIGHUP : SIGWINCH);
        }
        pthread_kill(patient, SIGCHLD);
        if (round > 5)
            pthread_kill(threads[CALLS], SIGUSR1);
        usleep(3000);
    }
    CHECK(semop(semaphore, &(struct sembuf){.sem_num = 1, .sem_op = 1}, 1) == 0);
    join(patient);

    check_late_stop();

    /* Timer stops reach a thread that is running, so it must enter and leave calls often. */
    struct timespec instant = {.tv_nsec = 1000};
    for (double end = seconds() + 0.1; seconds() < end;) {
        CHECK(syscall(SYS_epoll_pwait2, poller, &event, 1, &instant, NULL, 0) == 0);
        CHECK(timed_out(sigtimedwait(&unsent, NULL, &instant), EAGAIN));
    }
    expect("undisturbed", "wait_in", CALLS);
}
