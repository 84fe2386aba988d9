/* prepared_rings THREADS LAPS: measures cyglaunch's reading alone. Each thread fills its ring once
 * with the events of real calls. Then it offers those same events LAPS times more, by moving the
 * ring's position, and sleeps while they are read. So the cores are left to the launcher. */
#include <asm/prctl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>

#include "arch/ring.h"
#include "expression.h"

/* Between the laps, nothing may be called: it would log an event. */
#define INLINED static inline __attribute__((always_inline))

#define NAP_NS 300000

static long laps;

INLINED void system_call(long number, long first, long second)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
}

INLINED uint32_t segment_of(const volatile struct ring_header *ring)
{
    return (ring->position - RING_ORIGIN) >> RING_SEGMENT_SHIFT;
}

/* A ring that is nearly full would get its thread stopped. */
INLINED void wait_for_reader(const volatile struct ring_header *ring)
{
    while (((segment_of(ring) - ring->reading) & ring->mask) > (ring->mask + 1) / 4 * 3)
        system_call(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = NAP_NS}, 0);
}

INLINED void open_next_segment(volatile struct ring_header *ring)
{
    wait_for_reader(ring);
    uint32_t next = (segment_of(ring) + 1) & ring->mask;
    ring->position = RING_ORIGIN + (next << RING_SEGMENT_SHIFT) + RING_SLACK;
    *(volatile char *)ring->ready_flag = 1;
}

INLINED void close_segment(volatile struct ring_header *ring)
{
    ring->ends[segment_of(ring)] = ring->position - RING_ORIGIN;
    open_next_segment(ring);
}

INLINED volatile struct ring_header *own_ring(void)
{
    char *base = NULL;
    system_call(SYS_arch_prctl, ARCH_GET_GS, (long)&base);
    return base ? (struct ring_header *)(base + RING_HEADER) : NULL;
}

/* A lap starts and ends in this function, so that it can follow itself. False if the launcher gave
 * the thread another ring meanwhile. */
INLINED bool prepare(volatile struct ring_header *ring, unsigned *seed, unsigned long *sum)
{
    uint32_t last = segment_of(ring);
    close_segment(ring);
    while (segment_of(ring) != last) {
        char text[EXPRESSION_SIZE];
        *write_expression(text, seed, EXPRESSION_DEPTH) = '\0';
        *sum += calculate(text);
        wait_for_reader(ring);
        if (own_ring() != ring)
            return false;
    }
    close_segment(ring);
    return true;
}

static void *offer(void *unused)
{
    unsigned seed = 1;
    unsigned long sum = 0;
    volatile struct ring_header *ring = own_ring();
    if (!ring || !prepare(ring, &seed, &sum))
        exit(1);
    for (long left = laps * (ring->mask + 1); left; left--)
        open_next_segment(ring);
    if (own_ring() != ring)
        exit(1);
    return sum ? unused : NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = atol(argv[1]);
    laps = atol(argv[2]);
    pthread_t threads[count];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, offer, NULL))
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
