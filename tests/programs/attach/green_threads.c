/* Preemptive user-level threads: a timer's handler switches to the next one, so all but one are
 * always suspended in a signal handler, on a stack that no thread is on. It says "ready", runs
 * until SIGTERM, and says "ok". With an argument, the handler trades the registers in its frame
 * instead, so that all but one exist only as copies. */
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "machine.h"

#define KEPT __attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes)
#define COUNT 32
#define STACK_SIZE (1 << 16)

static ucontext_t contexts[COUNT];
static int current, copies_registers;
static volatile sig_atomic_t stopping, slices_left = 2 * COUNT;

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

static void finish(const char *word, int status)
{
    dprintf(STDOUT_FILENO, "%s\n", word);
    _exit(status);
}

static void work(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (long i = 0;; i++)
        if (triple_plus(i, 5) != 3 * i + 5 || divide(7 * i, 7) != i)
            finish("wrong: result", 1);
}

/* Each must have run again before the end, or a bad way back would go unseen. */
static void preempt(int signal, siginfo_t *info, void *interrupted)
{
    (void)signal, (void)info;
    if (stopping && --slices_left == 0)
        finish("ok", 0);
    int previous = current;
    current = (current + 1) % COUNT;
    if (!copies_registers) {
        swapcontext(&contexts[previous], &contexts[current]);
        return;
    }
#ifdef __aarch64__
    const size_t size = offsetof(mcontext_t, __reserved) + sizeof(struct fpsimd_context);
    memcpy(&contexts[previous].uc_mcontext, &CONTEXT_OF(interrupted), size);
    memcpy(&CONTEXT_OF(interrupted), &contexts[current].uc_mcontext, size);
#else
    greg_t *registers = ((ucontext_t *)interrupted)->uc_mcontext.gregs;
    greg_t *next = contexts[current].uc_mcontext.gregs;
    memcpy(contexts[previous].uc_mcontext.gregs, registers, sizeof(gregset_t));
    /* One that has yet to run has neither flags nor segments of its own. */
    memcpy(registers, next, (next[REG_CSGSFS] ? NGREG : REG_EFL) * sizeof *next);
#endif
}

static void on_stop(int signal)
{
    (void)signal;
    stopping = 1;
}

int main(int argc, char **argv)
{
    (void)argv;
    copies_registers = argc > 1;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    struct sigaction action = {.sa_handler = on_stop};
    sigfillset(&action.sa_mask);
    sigprocmask(SIG_SETMASK, &action.sa_mask, NULL);
    sigaction(SIGTERM, &action, NULL);
    action.sa_sigaction = preempt;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGALRM, &action, NULL);
    for (int i = 0; i < COUNT; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
        makecontext(&contexts[i], work, 0);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    setcontext(&contexts[0]);
}
