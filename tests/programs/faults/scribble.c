/* Writes random bytes over the events, the counters and the lock that it shares with cyglaunch, as
 * a wild pointer might. It spares the few words that its own probes follow as addresses. */
#include <asm/prctl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/ring.h"

#define KEPT __attribute__((noinline))

static volatile unsigned sink;

KEPT static void leaf(void)
{
    sink++;
}

KEPT static void work(void)
{
    for (int i = 0; i < 3000; i++)
        leaf();
}

static uint64_t random_word(void)
{
    uint64_t word = (uint64_t)mrand48() << 32 ^ (uint64_t)lrand48();
    return lrand48() % 2 ? word : word & UINT64_C(0xffffffff000000ff);
}

int main(int argc, char **argv)
{
    struct ring_header *ring = NULL;
    if (argc < 2 || syscall(SYS_arch_prctl, ARCH_GET_GS, &ring) < 0 || !ring)
        return 2;
    srand48(strtol(argv[1], NULL, 10));
    ring += RING_ORIGIN / sizeof *ring;
    volatile uint64_t *events = (uint64_t *)ring--;
    for (int round = 0; round < 2000; round++) {
        work();
        size_t written = (ring->position - RING_ORIGIN) / sizeof *events;
        for (int i = 0; i < 20; i++)
            events[written - (size_t)lrand48() % (written < 4096 ? written : 4096)] = random_word();
        ring->ends[lrand48() % RING_MAX_SEGMENTS] = (uint32_t)random_word();
        ring->opened[lrand48() % RING_MAX_SEGMENTS] = random_word();
        *(volatile uint64_t *)ring->sequence = random_word(); // NOLINT(performance-no-int-to-ptr)
    }
    /* No probe of its own may run after this. */
    ring->position = (uint32_t)mrand48();
    ring->request = (uint32_t)mrand48();
    ring->full = 1;
    *(volatile char *)ring->ready_flag = 1; // NOLINT(performance-no-int-to-ptr)
    usleep(20000);
    puts("done");
    (void)fflush(stdout);
    _exit(0);
}
