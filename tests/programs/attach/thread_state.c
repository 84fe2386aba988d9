/* Usage: thread_state KIND
 * Keeps its threads in a state that a tracer could overlook when it borrows one. It says "ready",
 * runs until SIGTERM, and says "ok", or "skip" where the system lacks what KIND needs. */
#include <linux/rseq.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine.h"

#define KEPT __attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes)
#define SIGNATURE 0x53053053
#define STACK_SIZE (1 << 16)

#define SET_DISPATCH 59 /* PR_SET_SYSCALL_USER_DISPATCH */

static volatile sig_atomic_t stopping;

static void on_stop(int signal)
{
    (void)signal;
    stopping = 1;
}

static void say_ready(const char *remark)
{
    dprintf(STDOUT_FILENO, "ready %d %s\n", getpid(), remark);
}

static long counter;

/* Adds one to the counter, unless the thread is preempted between the load and the store. */
KEPT static int try_increment(struct rseq *area)
{
    int done = 0;
    __asm__ volatile(".pushsection __rseq_cs, \"aw\"\n"
                     ".balign 32\n"
                     "0: .quad 0, 1f, 3f - 1f, 4f\n"
                     ".popsection\n"
#ifdef __aarch64__
                     "adrp x9, 0b; add x9, x9, :lo12:0b\n"
                     "str x9, %[descriptor]\n"
                     "1: ldr x9, %[counter]\n"
                     "mov x10, 2000\n"
                     "2: subs x10, x10, 1; b.ne 2b\n"
                     "add x9, x9, 1\n"
                     "str x9, %[counter]\n"
                     "3: add %w[done], %w[done], 1\n"
                     "b 4f\n"
#else
                     "lea 0b(%%rip), %%rax\n"
                     "mov %%rax, %[descriptor]\n"
                     "1: mov %[counter], %%rax\n"
                     "mov $2000, %%ecx\n"
                     "2: loop 2b\n"
                     "inc %%rax\n"
                     "mov %%rax, %[counter]\n"
                     "3: inc %[done]\n"
                     "jmp 4f\n"
#endif
                     ".long %c[signature]\n"
                     "4:\n"
                     : [done] "+r"(done), [counter] "+m"(counter), [descriptor] "=m"(area->rseq_cs)
                     : [signature] "i"(SIGNATURE)
                     : BY_MACHINE("rax", "x9"), BY_MACHINE("rcx", "x10"), "cc");
    return done;
}

static void *increment(void *total)
{
    static __thread struct rseq area;
    if (syscall(SYS_rseq, &area, 32, 0, SIGNATURE) != 0) {
        say_ready("skip");
        _exit(0);
    }
    while (!stopping)
        *(long *)total += try_increment(&area);
    return NULL;
}

/* Two threads on one core update a counter in a restartable sequence. */
static int run_rseq(void)
{
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(sched_getcpu(), &core);
    sched_setaffinity(0, sizeof core, &core);
    long totals[2] = {0};
    pthread_t other;
    pthread_create(&other, NULL, increment, &totals[1]);
    usleep(10000);
    say_ready("");
    increment(&totals[0]);
    pthread_join(other, NULL);
    return counter > 0 && counter == totals[0] + totals[1];
}

/* The stack pointer walks over a table, as in code that is short of registers. */
static int run_scratch(void)
{
    static char table[1 << 14], handler_stack[STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    say_ready("");
    __asm__ volatile(BY_MACHINE("xchg %%rsp, %[end]; 0: cmpl $0, %[stopping]; je 0b;"
                                "xchg %%rsp, %[end]",
                                "mov x9, sp; mov sp, %[end]; 0: ldr w10, %[stopping]; cbz w10, 0b;"
                                "mov sp, x9")
                     :
                     : [end] "r"(table + sizeof table), [stopping] "m"(stopping)
                     : BY_MACHINE("cc", "x9"), BY_MACHINE("cc", "x10"), "memory");
    return table[0] == 0 && memcmp(table, table + 1, sizeof table - 1) == 0;
}

static volatile char selector;
static volatile int dispatched;

static void on_dispatched(int signal)
{
    (void)signal;
    selector = 0;
    dispatched++;
}

static void on_stop_dispatching(int signal)
{
    selector = 0;
    on_stop(signal);
}

/* Its system calls go to a handler, as under Wine. Only its own one call may get there. */
static int run_dispatch(void)
{
    sigaction(SIGSYS, &(struct sigaction){.sa_handler = on_dispatched}, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop_dispatching}, NULL);
    int refused = prctl(SET_DISPATCH, 1, 0, 0, &selector);
    say_ready(refused ? "skip" : "");
    for (selector = 1; !stopping;)
        continue;
    selector = 1;
    getppid();
    return dispatched == 1;
}

KEPT static long triple(long x)
{
    return 3 * x;
}

static int call_until_stopped(void *unused)
{
    (void)unused;
    for (long i = 0; !stopping; i++)
        if (triple(i) != 3 * i)
            return 1;
    return 0;
}

/* A second process runs in the same memory. */
static int run_sharer(void)
{
    static _Alignas(16) char stack[STACK_SIZE];
    pid_t child = clone(call_until_stopped, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    say_ready("");
    int status = 1;
    while (waitpid(child, &status, 0) != child)
        continue;
    return stopping && status == 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } kinds[] = {{"rseq", run_rseq},
                 {"scratch", run_scratch},
                 {"dispatch", run_dispatch},
                 {"sharer", run_sharer}};
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop, .sa_flags = SA_ONSTACK}, NULL);
    for (size_t i = 0; argc == 2 && i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(argv[1], kinds[i].name) == 0) {
            int is_right = kinds[i].run();
            dprintf(STDOUT_FILENO, is_right ? "ok\n" : "wrong\n");
            return !is_right;
        }
    return 2;
}
