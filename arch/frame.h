/* What an unwinder must be told about this machine. */
#pragma once

#include "arch/registers.h"

/* Registers as DWARF numbers them. */
#define DWARF_REGISTER_COUNT 17
#define DWARF_FRAME_POINTER 6

void frame_dwarf_registers(const struct registers *registers, uint64_t out[DWARF_REGISTER_COUNT]);

/* Whether these eight bytes can be the end of a call, so that what follows is a return address. */
bool frame_ends_in_call(const uint8_t code[8]);
