/* Code built with -finstrument-functions: its calls of the two hooks are the sites, in place of the
 * entries and exits of the functions that report themselves to them. */
#pragma once

#include "arch/planner/layout.h"

/* Probes the hook calls, and marks the functions that must have no other probe. Comes before any
 * other claim. */
void hooks_probe(struct layout *layout);

/* The event that the instruction logs before it goes to a hook. False if it logs none. */
bool hooks_event_at(const struct code *code, const struct part *part,
                    const struct instruction *instruction, enum event_kind *kind, uint32_t *id);

/* Whether this head of a window stays a call, and only its target changes: to the stub. */
bool hooks_is_retargeted(const struct layout *layout, const struct part *part,
                         const struct instruction *head);
