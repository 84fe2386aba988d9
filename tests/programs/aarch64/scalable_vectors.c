/* Keeps a predicate and a whole scalable vector live, with no system call, until SIGTERM. */
#include "hazards/hazard.h"

#include <sys/prctl.h>

static volatile sig_atomic_t stopping;

static void on_stop(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    stopping = 1;
}

/* One for each byte of a vector, as long as both registers are whole. */
PROBED long add_up(void)
{
    long sum;
    __asm__ volatile("uaddv d0, p7, z23.b; fmov %0, d0" : "=r"(sum) : : "v0");
    return sum;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    handle(SIGTERM, on_stop, 0);
    dprintf(1, "ready %d\n", getpid());
    long bytes;
    __asm__ volatile("ptrue p7.b; mov z23.b, 1; cntb %0" : "=r"(bytes));
    while (!stopping)
        CHECK(add_up() == bytes);
    dprintf(1, "ok\n");
}
