/* Makes system calls, and prints how many times it was stopped in each hundred. A ptrace stop is a
 * voluntary context switch, and these calls cause none of their own.
 *
 * Usage: stop_count SCENE [COUNT]
 * With TRACER defined it can also be a debugger. */
#include "hazards/hazard.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

static long switches(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    return usage.ru_nvcsw;
}

static void measure(void (*call)(void), long count)
{
    long before = switches();
    for (long i = 0; i < count; i++)
        call();
    dprintf(1, "%ld\n", (switches() - before) * 100 / count);
}

PROBED void plain_call(void)
{
    syscall(SYS_getppid);
}

#ifdef TRACER
static pid_t traced;

PROBED void look_at_child(void)
{
    CHECK(ptrace(PTRACE_GETSIGINFO, traced, NULL, &(siginfo_t){0}) == 0);
}

static void trace_child(void)
{
    if ((traced = fork()) == 0)
        for (;;)
            pause();
    CHECK(ptrace(PTRACE_ATTACH, traced, NULL, NULL) == 0 && waitpid(traced, NULL, 0) == traced);
}

static int trace_parent(void *unused)
{
    return ptrace(PTRACE_SEIZE, getppid(), NULL, NULL) != 0;
}

/* As a crash handler does it, from a task that no tracer is given. Yama has to be told. */
static int trace_self(void)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    return status_of(clone(trace_parent, stack + sizeof stack, CLONE_UNTRACED | SIGCHLD, NULL));
}
#endif

int main(int argc, char **argv)
{
    long count = argc > 2 ? atol(argv[2]) : 5000;
    if (strcmp(argv[1], "plain") == 0)
        measure(plain_call, count);
#ifdef TRACER
    if (strcmp(argv[1], "tracing") == 0) {
        trace_child();
        measure(plain_call, count);
        measure(look_at_child, count);
        CHECK(kill(traced, SIGKILL) == 0);
    }
    if (strcmp(argv[1], "self") == 0)
        return trace_self();
#endif
}
