/* A master that only waits, with two busy children, of which one has a busy child of its own. It
 * says "ready MASTER WORKER WORKER GRANDCHILD", and "ok" if all of them end well after SIGTERM. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS 3

static volatile struct {
    sig_atomic_t ending;
    pid_t workers[WORKERS];
} * shared;

static void note_end(int signal)
{
    (void)signal;
    shared->ending = 1;
}

__attribute__((noipa)) unsigned long serve(unsigned long served)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
    return served + 1;
}

static int wait_for_children(void)
{
    int failed = 0;
    for (int status; wait(&status) > 0;)
        failed |= status;
    return failed;
}

static void work(int number)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    shared->workers[number] = getpid();
    unsigned long served = 0, rounds = 0;
    for (; !shared->ending; rounds++) {
        served = serve(served);
        usleep(100);
    }
    _exit(served != rounds || wait_for_children());
}

int main(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    (void)signal(SIGTERM, note_end);
    if (fork() == 0)
        work(0);
    if (fork() == 0)
        work(fork() == 0 ? 2 : 1);
    while (!shared->workers[0] || !shared->workers[1] || !shared->workers[2])
        usleep(1000);
    printf("ready %d %d %d %d\n", getpid(), shared->workers[0], shared->workers[1],
           shared->workers[2]);
    (void)fflush(stdout);
    puts(wait_for_children() ? "failed" : "ok");
    return 0;
}
