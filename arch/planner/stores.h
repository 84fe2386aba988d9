/* The stores by which a watched function may hand its result back through a pointer, and the
 * other words that a watch logs one at a time. */
#pragma once

#include "arch/planner/backend/assembler.h"
#include "arch/planner/layout.h"

bool stores_include(const struct instruction *instruction);

/* Probes each such store in the function, where there is room for a jump. */
void stores_probe(struct layout *layout, const struct part *owner);

/* Logs the instruction's two EVENT_VALUE, if it is such a store. */
void stores_log(struct assembler *assembler, const struct instruction *instruction);

/* At a function's entry: logs an argument that EVENT_ARGUMENTS does not hold. */
void stores_log_argument(struct assembler *assembler, link_addr entry, unsigned position);
