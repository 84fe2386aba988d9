/* What stubs do in place of logging events when they use counters (arch/counters.h).
 *
 * No return, landing or stack switch has a probe, since nothing follows the stack. A call stub adds
 * to the counter of its site. An entry probe finds the caller by the return address. After a tail
 * jump that would be the wrong function, so a jump with no counter leaves a note for the entry. */
#pragma once

#include "arch/planner/backend/assembler.h"
#include "arch/planner/layout.h"
#include "arch/planner/sites.h"

/* Hand-written code may run on into the next function, which is a tail call with no jump. This has
 * the last instruction moved to a stub, so that a note can follow it. */
void counting_probe_end(struct layout *layout, const struct part *owner);

/* Where a window of the part runs on to `address`: the note, if that is the part's end. */
void counting_run_on(struct assembler *assembler, const struct code *code, const struct part *part,
                     link_addr address);

/* Once all probes have their places: marks the functions that a probed one can come to with no
 * probe on the way. */
void counting_find_unprobed_ways(const struct layout *layout);

/* For the call site that was last added to the plan. */
void counting_call(struct assembler *assembler, const struct code *code, link_addr original,
                   const struct part *callee);

void counting_entry(struct assembler *assembler, const struct code *code, link_addr original,
                    const struct part *owner);

/* For a departure that logs its frame. */
void counting_jump(struct assembler *assembler, const struct instruction *jump,
                   struct departure departure);

/* For a call of a hook, whose event would have this kind and id. */
void counting_hook(struct assembler *assembler, link_addr original, enum event_kind kind,
                   uint32_t id);
