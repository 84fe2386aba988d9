/* Takes threads and saved contexts out of stubs that are about to be removed. */
#pragma once

#include "arch/stub.h"
#include "launcher/target/space.h"

/* The plans whose stubs are to go. */
struct stub_set {
    struct space *space;
    ARRAY(struct placed_plan) plans;
};

/* These two are registers_movers, and take a struct stub_set. */

/* Takes the jump of an island, which is lost when the sites are restored. The stubs stay valid. */
void stub_set_leave_island(void *set, struct registers *registers);

/* Once the sites are restored: gives the registers that the unpatched program would have. */
void stub_set_leave_stub(void *set, struct registers *registers);

/* The plan whose stubs, not counting its islands, hold `pc`, or NULL. */
const struct placed_plan *stub_set_find(const struct stub_set *set, target_addr pc);
