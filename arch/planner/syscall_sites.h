/* Probes on system calls that the launcher needs to hear of beforehand, and that a constant shows:
 * a number, before the instruction or the C library's syscall function, or mprotect's access. */
#pragma once

#include "arch/planner/backend/assembler.h"
#include "arch/planner/layout.h"

/* Whether the instruction loads such a constant. */
bool syscall_sites_loads_constant(const struct code *code, const struct instruction *instruction);

/* Probes the instruction before each of the function's calls, where there is room. */
void syscall_sites_probe(struct layout *layout, const struct part *owner);

/* If one of the calls comes after `instruction`, which has just been emitted, posts the request. */
void syscall_sites_log(struct assembler *assembler, const struct code *code,
                       const struct part *part, const struct instruction *instruction);
