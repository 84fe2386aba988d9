/* What a machine's folder adds to disassemble.c: the instructions that capstone is too old for. */
#pragma once

#include "arch/capstone.h"
#include "arch/disassemble.h"

/* Writes the text of this machine's instruction of `out->size` bytes. False if it has none. */
bool instruction_text(csh handle, const uint8_t *bytes, link_addr address, struct disassembly *out);

/* The two ways for it to do that. capstone gives the size too, and reads at most `out->size`. */
void disassembly_put_text(struct disassembly *out, const char *mnemonic, const char *operands);
bool disassembly_ask_capstone(csh handle, const uint8_t *bytes, link_addr address,
                              struct disassembly *out);
