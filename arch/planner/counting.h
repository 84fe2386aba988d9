/* What stubs do in place of logging events when they use counters (arch/counters.h).
 *
 * No return, landing or stack switch has a probe, since nothing follows the stack. A call stub adds
 * to the counter of its site. An entry probe finds the caller by the return address. After a tail
 * jump that would be the wrong function, so a jump with no counter leaves a note for the entry. */
#pragma once

#include "arch/planner/backend/assembler.h"
#include "arch/planner/layout.h"
#include "arch/planner/sites.h"

/* Once all probes have their places: marks the functions that a probed one can come to by a jump
 * that has no probe, or by running on past its end. */
void counting_find_unprobed_ways(const struct layout *layout);

/* For the call site that was last added to the plan. */
void counting_call(struct assembler *assembler, const struct code *code, link_addr original,
                   const struct instruction *call, const struct part *callee);

void counting_entry(struct assembler *assembler, const struct code *code, link_addr original,
                    const struct part *owner);

/* For a departure that logs its frame. */
void counting_jump(struct assembler *assembler, const struct instruction *jump);

/* For a call of a hook, whose event would have this kind and id. */
void counting_hook(struct assembler *assembler, link_addr original, enum event_kind kind,
                   uint32_t id);
