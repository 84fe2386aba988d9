/* Finds all the code of a module that can be proved to be code, and every way into it.
 *
 * Parts are walked on all cores (flow.h). A walk changes only its own part, and hands back what it
 * learns of other addresses as references. The planning thread applies those, which may find more
 * code to walk, and so on until nothing is left. */
#pragma once

#include "arch/planner/code.h"

/* Fills in the facts and the parts. Unless the input is whole, it looks only at the functions that
 * are watched or may switch stacks, and at those that they jump to. */
void survey(struct code *code);
