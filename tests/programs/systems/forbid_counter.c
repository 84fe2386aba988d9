/* Forbids itself the processor's counter, in the way that the argument names, and goes on calling.
 * Its own read of the counter must still fault. */
#include "hazards/hazard.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

static void *count(void *unused)
{
    for (long i = 0; i < 100000;)
        i = leaf(i);
    return unused;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    const uint8_t *pc = (const uint8_t *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    _exit(pc[0] == 0x0f && pc[1] == 0x31 && !info->si_addr ? 3 : 99);
}

int main(int argc, char **argv)
{
    count(NULL);
    if (strcmp(argv[1], "strict") == 0) {
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
        count(NULL);
        CHECK(write(1, "done\n", 5) == 5);
        syscall(SYS_exit, 3);
    }
    handle(SIGSEGV, on_fault, 0);
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread_at(count, NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join(threads[i]);
    CHECK(write(1, "done\n", 5) == 5);
    return (int)__builtin_ia32_rdtsc();
}
