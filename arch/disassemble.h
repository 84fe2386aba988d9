/* Machine code as assembly text, for people. It may be another machine's, whose recording is read
 * here. */
#pragma once

#include "base/types.h"

struct disassembler;

struct disassembly {
    size_t size; /* At least 1. */
    char text[192];
    bool has_target;
    link_addr target; /* Of a direct call or jump. */
};

/* For about `code_size` bytes of code, of the machine that ELF gives this number. */
struct disassembler *disassembler_new(unsigned elf_machine, uint64_t code_size);
void disassembler_free(struct disassembler *disassembler);

/* The instruction that starts `size` bytes, which are at least one. */
struct disassembly disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                               link_addr address);
