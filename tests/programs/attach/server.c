/* A busy threaded server that checks its own results. It has signal handlers that call probed code,
 * and threads and children that come and go. It says "ready", runs until SIGTERM, and says "ok". */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define WORKERS 3

static atomic_bool stopping;
static atomic_ulong rounds;
static uint64_t expected;
static volatile unsigned depth = 12;

static void check(int holds, const char *what)
{
    if (!holds) {
        dprintf(STDOUT_FILENO, "wrong: %s\n", what);
        _exit(1);
    }
}

KEPT static uint64_t mix(uint64_t x)
{
    return x * 31 + 7;
}

KEPT static uint64_t choose(uint64_t x)
{
    switch (x % 5) {
    case 0:
        return mix(x);
    case 1:
        return x ^ 0x55;
    case 2:
        return mix(x + 1) + 3;
    case 3:
        return x << 2;
    default:
        return ~x;
    }
}

KEPT static uint64_t walk(unsigned n, uint64_t x) // NOLINT(misc-no-recursion)
{
    return n < 2 ? choose(x + n) : walk(n - 1, x + 1) ^ mix(walk(n - 2, x * 3));
}

KEPT static void serve(void)
{
    check(walk(depth, 1) == expected, "result");
}

static void on_timer(int signal)
{
    (void)signal;
    serve();
}

static void on_stop(int signal)
{
    (void)signal;
    stopping = 1;
}

KEPT static void *worker(void *unused)
{
    while (!stopping) {
        for (int i = 0; i < 50; i++)
            serve();
        rounds++;
        usleep(100);
    }
    return unused;
}

KEPT static void *visitor(void *unused)
{
    serve();
    return unused;
}

static void run_visitor_and_child(void)
{
    /* musl would map and unmap a stack each time, and the tests compare the mappings. */
    static _Alignas(4096) char stack[256 << 10];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    pthread_t thread;
    check(pthread_create(&thread, &attributes, visitor, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0) {
        serve();
        _exit(7);
    }
    int status;
    check(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7,
          "child");
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    expected = walk(depth, 1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop, .sa_flags = SA_RESTART}, NULL);
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, worker, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);

    /* Its mappings are final once it has done everything once. */
    run_visitor_and_child();
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    while (!stopping) {
        run_visitor_and_child();
        usleep(1000);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    dprintf(STDOUT_FILENO, "ok\n");
    return rounds == 0;
}
