#include "arch/calibrate.h"

#include <sys/param.h>

#include "arch/ticks.h"
#include "base/clock.h"

#define SPINS_PER_ROUND 256
#define SPIN_ROUNDS 4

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
