/* Four threads that call small functions and check the results, so that any stop finds some of them
 * in a probe. It says "ready", runs until SIGTERM, and says "ok". */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#include <asm/prctl.h>
#endif

#define KEPT __attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes)
#define THREADS 4

static atomic_bool stopping;

static void check(int holds, const char *what)
{
    if (!holds) {
        dprintf(STDOUT_FILENO, "wrong: %s\n", what);
        _exit(1);
    }
}

KEPT static long triple(long x)
{
    return 3 * x;
}

KEPT static long triple_plus(long x, long y)
{
    return triple(x) + y;
}

KEPT static long divide(long x, long y)
{
    return x / y;
}

static void on_stop(int signal)
{
    (void)signal;
    stopping = 1;
}

static void *work(void *unused)
{
    while (!stopping) {
        for (long i = 0; i < 20000; i++)
            check(triple_plus(i, 5) == 3 * i + 5 && divide(7 * i, 7) == i, "result");
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, NULL, &blocked);
        check(sigisemptyset(&blocked), "signal mask");
        sched_yield();
    }
#ifdef __x86_64__
    unsigned long base;
    check(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == 0, "GS base");
#endif
    return unused;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop}, NULL);
    pthread_t threads[THREADS];
    for (int i = 1; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    work(NULL);
    for (int i = 1; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    dprintf(STDOUT_FILENO, "ok\n");
}
