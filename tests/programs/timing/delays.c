/* delays SCENE [ARGUMENT]: does little in `delayed`, for which it has to wait for cyglaunch, and
 * then much in `work`. */
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "sampling/burn.h"

/* More than the largest ring holds. */
#define CALLS 1000000

#define WORK_NS (300 * MS)
#define POPULATED_SIZE (256 << 20)

static const char *argument;

NOINLINE static void tiny(void)
{
    KEEP_FRAME();
}

NOINLINE static void handler(int signal)
{
    (void)signal;
    KEEP_FRAME();
}

NOINLINE static void work(void)
{
    burn(WORK_NS);
}

static void load_library(void)
{
    if (!dlopen(argument, RTLD_LAZY))
        abort();
}

/* Whoever started cyglaunch lets it go on after a while. */
static void fill_ring(void)
{
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < CALLS; i++)
        tiny();
}

static void stop_unnoticed(void)
{
    kill(getppid(), SIGSTOP);
    burn(5 * MS);
    if (raise(SIGALRM) != 0)
        abort();
}

/* No sample can be taken until the call ends. Prints its CPU time. */
NOINLINE static void long_call(void)
{
    int64_t start = now(CLOCK_THREAD_CPUTIME_ID);
    if (mmap(NULL, POPULATED_SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) ==
        MAP_FAILED)
        abort();
    printf("%" PRId64 "\n", now(CLOCK_THREAD_CPUTIME_ID) - start);
}

static void stop_before_long_call(void)
{
    stop_unnoticed();
    long_call();
}

static void start_timer(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
}

static void do_nothing(void)
{
}

NOINLINE static void delayed(void (*scene)(void))
{
    scene();
    KEEP_FRAME();
}

static const struct {
    const char *name;
    void (*run)(void);
} scenes[] = {
    {"library", load_library}, {"ring", fill_ring},     {"stop", stop_unnoticed},
    {"timer", start_timer},    {"nothing", do_nothing}, {"long-call", stop_before_long_call},
};

int main(int argc, char **argv)
{
    argument = argv[argc - 1];
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof scenes[0]; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            delayed(scenes[i].run);
            work();
            return 0;
        }
    return 2;
}
