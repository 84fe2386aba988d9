/* Does nothing but large writes to a pipe that another thread reads slowly. Each must be whole. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static char block[1 << 20];
static volatile sig_atomic_t stopping;
static int fds[2];

static void *read_slowly(void *unused)
{
    static char piece[1 << 16];
    while (read(fds[0], piece, sizeof piece) > 0)
        usleep(500);
    return unused;
}

static void *write_blocks(void *unused)
{
    while (!stopping)
        if (write(fds[1], block, sizeof block) != sizeof block) {
            dprintf(STDOUT_FILENO, "wrong: short write\n");
            _exit(1);
        }
    return unused;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    pthread_t reader, writer;
    if (pipe(fds) || pthread_create(&reader, NULL, read_slowly, NULL) ||
        pthread_create(&writer, NULL, write_blocks, NULL))
        return 2;
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    int signal;
    sigwait(&term, &signal);
    stopping = 1;
    pthread_join(writer, NULL);
    dprintf(STDOUT_FILENO, "ok\n");
    return 0;
}
