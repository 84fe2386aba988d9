/* Short requests that yield their core to a busy thread, with as long in the C library between. */
#include <pthread.h>
#include <sched.h>
#include <string.h>

static char block[1 << 20];

static void *compete(void *unused)
{
    for (;;)
        __asm__ volatile("");
    return unused;
}

__attribute__((noipa)) static void request(void)
{
    sched_yield();
    __asm__ volatile("");
}

__attribute__((noipa)) static void between(void)
{
    for (int i = 0; i < 20; i++) {
        memset(block, i, sizeof block);
        __asm__ volatile("" : : "r"(block) : "memory");
    }
}

int main(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_t rival;
    pthread_create(&rival, NULL, compete, NULL);
    for (int i = 0; i < 100; i++) {
        request();
        between();
    }
    return 0;
}
