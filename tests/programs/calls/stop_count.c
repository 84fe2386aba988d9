/* Makes system calls, and prints how many times it was stopped in each hundred. A ptrace stop is a
 * voluntary context switch, and these calls cause none of their own.
 *
 * Usage: stop_count SCENE [COUNT]
 * With TRACER defined it can also be a debugger. */
#include "hazards/hazard.h"
#include "machine.h"

#include <sched.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <ucontext.h>

static long count = 5000;

static long switches(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    return usage.ru_nvcsw;
}

PROBED void measure(void (*call)(void))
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

static void measure_after_fork(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(status_of(child) == 0);
    measure(plain_call);
}

PROBED void keep_limit(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && setrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(prlimit(0, RLIMIT_NOFILE, NULL, &limit) == 0);
}

static sigjmp_buf way_out;
static ucontext_t in_handler, aside;
static char other_stack[1 << 18] __attribute__((aligned(16)));
static long *page;

/* Its load lies in the bytes that its entry probe displaces. */
long load_second(const long *address);
__asm__(".text\n.globl load_second\n.type load_second, @function\n"
        "load_second: .cfi_startproc\n" BY_MACHINE(
            "xor %eax, %eax\nmov (%rdi), %eax\nadd $1000, %rax\nret\n",
            "ldr w0, [x0]\nadd x0, x0, 1000\nret\n") ".cfi_endproc\n.size load_second, . - "
                                                     "load_second");

PROBED void on_signal(int number, siginfo_t *info, void *context)
{
    leaf(0);
    STAY();
}

PROBED void work_inside(int number, siginfo_t *info, void *context)
{
    measure(plain_call);
    STAY();
}

PROBED void jump_out(int number, siginfo_t *info, void *context)
{
    siglongjmp(way_out, 1);
}

PROBED void step_aside(int number, siginfo_t *info, void *context)
{
    CHECK(swapcontext(&in_handler, &aside) == 0 && mprotect(page, 1, PROT_READ) == 0);
}

/* Below where a handler was, without writing over its frame. */
PROBED void measure_deep_down(void)
{
    volatile char room[1 << 16];
    room[0] = 0;
    measure(plain_call);
    (void)room[0];
}

static void jump_from_signal(void)
{
    handle(SIGUSR1, jump_out, 0);
    if (!sigsetjmp(way_out, 1))
        raise(SIGUSR1);
    measure_deep_down();
}

static void jump_from_fault(void)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL) == 0);
    handle(SIGSEGV, jump_out, SA_ONSTACK);
    if (!sigsetjmp(way_out, 1))
        load_second(page);
    measure(plain_call);
}

static void switch_from_fault(void)
{
    CHECK(getcontext(&aside) == 0);
    aside.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    aside.uc_link = &in_handler;
    makecontext(&aside, measure_deep_down, 0);
    handle(SIGSEGV, step_aside, 0);
    CHECK(load_second(page) == 1000);
}

PROBED void suspend_once(void)
{
    static const sigset_t none;
    mask_signal(SIG_BLOCK, SIGUSR1);
    CHECK(raise(SIGUSR1) == 0 && sigsuspend(&none) < 0);
}

PROBED void signal_once(void)
{
    CHECK(kill(getpid(), SIGUSR1) == 0);
}

static void with_signals(const char *scene)
{
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool works_inside = strcmp(scene, "inside") == 0;
    handle(SIGUSR1, works_inside ? work_inside : on_signal, 0);
    if (works_inside)
        signal_once();
    else if (strcmp(scene, "jump") == 0)
        jump_from_signal();
    else if (strcmp(scene, "fault-jump") == 0)
        jump_from_fault();
    else if (strcmp(scene, "fault-switch") == 0)
        switch_from_fault();
    else
        measure(strcmp(scene, "suspend") == 0 ? suspend_once : signal_once);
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
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    return status_of(
        clone(trace_parent, other_stack + sizeof other_stack, CLONE_UNTRACED | SIGCHLD, NULL));
}
#endif

int main(int argc, char **argv)
{
    count = argc > 2 ? atol(argv[2]) : count;
    if (strcmp(argv[1], "plain") == 0)
        measure(plain_call);
    else if (strcmp(argv[1], "forked") == 0)
        measure_after_fork();
    else if (strcmp(argv[1], "limits") == 0)
        measure(keep_limit);
#ifdef TRACER
    else if (strcmp(argv[1], "tracing") == 0) {
        trace_child();
        measure(plain_call);
        measure(look_at_child);
        CHECK(kill(traced, SIGKILL) == 0);
    } else if (strcmp(argv[1], "self") == 0)
        return trace_self();
#endif
    else
        with_signals(argv[1]);
}
