/* Machine code as assembly text, for people. */
#pragma once

#include "base/types.h"

struct disassembler;

struct disassembly {
    size_t size; /* At least 1. Bytes that are no instruction come one at a time. */
    char text[192];
    bool has_target;
    link_addr target; /* Of a direct call or jump. */
};

/* It is sized for about `code_size` bytes of code. */
struct disassembler *disassembler_new(uint64_t code_size);
void disassembler_free(struct disassembler *disassembler);

/* The instruction that starts `size` bytes, which are at least one. */
struct disassembly disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                               link_addr address);
