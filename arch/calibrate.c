#include "arch/calibrate.h"

#include <sys/param.h>

#include "arch/ring.h"
#include "arch/ticks.h"
#include "base/clock.h"

/* Few enough that the events stay in one segment, so that the runtime is never called. */
#define CALLS_PER_ROUND 256
#define ROUNDS 24

#define SPINS_PER_ROUND 256
#define SPIN_ROUNDS 4

typedef void caller(unsigned long count);

/* The fastest round is the one that nothing disturbed. */
static uint64_t fastest_round(caller *make_calls, struct ring_header *ring)
{
    uint64_t fastest = UINT64_MAX;
    for (unsigned round = 0; round < ROUNDS; round++) {
        ring->position = RING_ORIGIN + RING_SLACK;
        uint64_t start = ticks_now();
        make_calls(CALLS_PER_ROUND);
        uint64_t elapsed = ticks_now() - start;
        fastest = MIN(fastest, elapsed);
    }
    return fastest;
}

uint64_t calibrate_compare(void *probed_code, void *bare_code, struct ring_header *ring,
                           unsigned shift)
{
    uint64_t probed = fastest_round((caller *)probed_code, ring);
    uint64_t bare = fastest_round((caller *)bare_code, ring);
    return ((probed - MIN(bare, probed)) << shift) / (2 * (uint64_t)CALLS_PER_ROUND);
}

/* The pause is nearly all of a round. */
uint64_t calibrate_spin_ps(void)
{
    uint64_t fastest_ns = UINT64_MAX;
    for (unsigned round = 0; round < SPIN_ROUNDS; round++) {
        uint64_t start_ns = clock_now_ns();
        for (unsigned spin = 0; spin < SPINS_PER_ROUND; spin++)
            ticks_pause();
        uint64_t elapsed_ns = clock_now_ns() - start_ns;
        fastest_ns = MIN(fastest_ns, elapsed_ns);
    }
    return MAX(fastest_ns * 1000 / SPINS_PER_ROUND, 1);
}
