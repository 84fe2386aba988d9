#include "launcher/replay/run_clock.h"

#include <sys/param.h>

#include "arch/ticks.h"

/* Reading both clocks takes far less than this, unless the launcher loses its core in between. */
#define MAX_READING_TICKS 4096
#define MAX_READINGS 4

void run_clock_update(struct run_clock *clock, const struct replay *replay)
{
    for (unsigned i = 0; i < MAX_READINGS; i++) {
        uint64_t before = ticks_now();
        clock->ns = replay_now_ns(replay);
        clock->tick = ticks_now();
        if (clock->tick - before <= MAX_READING_TICKS)
            break;
    }
    clock->ns_per_tick = (double)clock->ns / (double)MAX(clock->tick - replay->first_tick, 1);
}
