/* Writes random bytes over the events, the counters and the lock that it shares with cyglaunch, as
 * a wild pointer might. It spares the few words that its own probes follow as addresses. */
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

#ifdef __aarch64__
/* The last slot of the ring directory has the ring of a thread that is alone. */
static struct ring_header *find_ring(void)
{
    const unsigned long table_size = 0x200000, alignment = 0x10000;
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512], *rest;
    while (fgets(line, sizeof line, maps)) {
        unsigned long start = strtoul(line, &rest, 16), size = strtoul(rest + 1, NULL, 16) - start;
        if (size == table_size + 2 * alignment && strstr(line, "r-xp"))
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            return ((struct ring_header **)((start + alignment - 1 & -alignment) + table_size))[1];
    }
    return NULL;
}
#else
#include <asm/prctl.h>

static struct ring_header *find_ring(void)
{
    struct ring_header *origin = NULL;
    syscall(SYS_arch_prctl, ARCH_GET_GS, &origin);
    return origin ? origin + RING_ORIGIN / sizeof *origin - 1 : NULL;
}
#endif

int main(int argc, char **argv)
{
    struct ring_header *ring = find_ring();
    if (argc < 2 || !ring)
        return 2;
    srand48(strtol(argv[1], NULL, 10));
    volatile uint64_t *events = (uint64_t *)(ring + 1);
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
