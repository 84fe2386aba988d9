/* The stores by which a watched function may hand its result back through a pointer. */
#pragma once

#include "arch/planner/backend/assembler.h"
#include "arch/planner/layout.h"

/* Probes each such store in the function, where there is room for a jump. */
void stores_probe(struct layout *layout, const struct part *owner);

/* Logs the instruction's two EVENT_VALUE, if it is such a store. */
void stores_log(struct assembler *assembler, const struct instruction *instruction);
