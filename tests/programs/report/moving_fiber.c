/* One fiber works in the first thread, then in a second, and then in a forked child. */
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static ucontext_t fiber, scheduler;
static volatile long sum;

KEEP static void pause_fiber(void)
{
    usleep(20000);
    swapcontext(&fiber, &scheduler);
    sum++;
}

KEEP static void fiber_main(void)
{
    for (int i = 0; i < 2; i++)
        pause_fiber();
    usleep(20000);
    sum++;
}

KEEP static void *run_fiber(void *unused)
{
    swapcontext(&scheduler, &fiber);
    sum++;
    return unused;
}

int main(void)
{
    static char stack[65536];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, fiber_main, 0);

    run_fiber(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, run_fiber, NULL);
    pthread_join(thread, NULL);
    if (fork())
        wait(NULL);
    run_fiber(NULL);
    return 0;
}
