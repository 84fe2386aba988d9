/* Which calls get a stub of their own, and which returns then need no probe.
 *
 * A direct call keeps its opcode and is aimed at a call stub. That logs one small event, which
 * names the call, and goes on past the callee's entry probe.
 *
 * A function's returns are inferred if it is certain, at each later event, whether it has returned.
 * It is still running exactly if the event comes from its own code, with a stack pointer below that
 * of its entry. That holds if it has made every call at the same depth, and if no code without
 * probes can run directly above it: from there, a callback would look like one that came after the
 * return. */
#pragma once

#include "arch/planner/layout.h"

/* Lists the direct calls, and marks the functions whose returns can be inferred if all their probes
 * find room. Call it once the entries are probed. */
void calls_survey(struct code *code);

/* Once the bodies are probed: takes that mark from the functions which turn out to need their
 * exits, and adds those to `changed`. They must be probed again, and then this must be repeated. */
void calls_revise(const struct layout *layout, part_list *changed);

/* Leaves in the code's `calls` only those that are to be aimed at a stub, in order of address. */
void calls_choose(const struct layout *layout);
