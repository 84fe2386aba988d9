/* Probes on system calls that the program makes by their number, with the instruction itself or
 * through the C library's syscall function, and that the launcher needs to hear of beforehand. */
#pragma once

#include "arch/x86_64/assembler.h"
#include "arch/x86_64/layout.h"

/* Whether the instruction loads the number of one of those calls. */
bool syscall_sites_loads_number(const struct code *code, const struct instruction *instruction);

/* Probes the instruction before each of the function's calls, where there is room. */
void syscall_sites_probe(struct layout *layout, const struct part *owner);

/* If one of the calls comes after `instruction`, which has just been emitted, posts the request. */
void syscall_sites_log(struct assembler *assembler, const struct code *code,
                       const struct part *part, const struct instruction *instruction);
