/* A program that limits its own address space still has the use of it, and one that locks all its
 * memory does not lock a gigabyte of the profiler's. */
#include "hazard.h"

#include <sys/resource.h>

enum {
    MIB = 1 << 20
};

PROBED void *count(void *calls)
{
    for (long i = 0; i < (long)calls;)
        i = leaf(i);
    return NULL;
}

int main(int argc, char **argv)
{
    size_t size = 300 * MIB;
    if (strcmp(argv[1], "mlockall") == 0) {
        /* An ordinary user may be refused. */
        mlockall(MCL_CURRENT | MCL_ONFAULT);
        char pages[100];
        CHECK(fgets(pages, sizeof(pages), fopen("/proc/self/statm", "r")));
        CHECK(atol(pages) * getpagesize() < 200 * MIB);
        munlockall();
    } else {
        CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){900 * MIB, 900 * MIB}) == 0);
        CHECK(prlimit(0, RLIMIT_AS, &(struct rlimit){400 * MIB, 400 * MIB}, NULL) == 0);
    }
    volatile char *block = malloc(size);
    CHECK(block);
    block[0] = block[size - 1] = 1;
    long calls = scaled(300000);
    join(start_thread_at(count, (void *)calls));

    /* The child outlives the program, so its probes are taken out from around the block. */
    int ended[2];
    CHECK(pipe(ended) == 0);
    if (fork() == 0) {
        close(ended[1]);
        CHECK(read(ended[0], &(char){0}, 1) == 0);
        usleep(20000);
        printf("%d\n", block[0] + block[size - 1]);
        return 0;
    }
    expect("count", "leaf", calls);
}
