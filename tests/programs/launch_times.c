/* Functions that time themselves, and print "NAME NANOSECONDS". Each meets stops in its own way. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static inline __attribute__((always_inline)) long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* One long system call, whose end a stop has to wait for. */
KEPT static long in_kernel(void)
{
    long start = now();
    size_t size = 128 << 20;
    munmap(
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
        size);
    return now() - start;
}

/* The child is in this call too, but only from the fork on. */
KEPT static long forks_late(void)
{
    long start = now();
    usleep(300000);
    if (fork() == 0)
        _exit(0);
    return now() - start;
}

int main(void)
{
    printf("in_kernel %ld\n", in_kernel());
    printf("forks_late %ld\n", forks_late());
    wait(NULL);
}
