/* With more busy threads than cores, a program's threads wait for each other, and those waits are
 * part of its times. The throttle replaces them with holds, which are far longer and fall mostly in
 * probes. So under --times a thread earns waiting time for its own work, at the rate at which it
 * would have waited untraced. When a stop next finds it in the program's own code, that much of the
 * stop stays in its times. Such stops fall on functions in proportion to their own time, as
 * preemptions would, and no call is shown longer than it really took. */
#pragma once

#include "base/types.h"

struct crowding {
    int64_t busy_ns;    /* Its own work less its sleeps, within bounds. */
    uint64_t unpaid_ns; /* The work for which no wait has been kept yet. */
};

void crowding_note_sleep(struct crowding *crowding, uint64_t ns);

/* Whether the thread would want a core most of the time without probes too. */
bool crowding_is_busy(const struct crowding *crowding);

void crowding_note_work(struct crowding *crowding, uint64_t ns);

/* Takes the part of a stop that the thread has earned. `rate` is for how long it would now wait for
 * each unit of its work. The stop found it either `in_program` or in a probe. */
uint64_t crowding_take_wait(struct crowding *crowding, double rate, uint64_t stop_ns,
                            bool in_program);
