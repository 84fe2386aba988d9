#include "arch/disassemble.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "arch/aarch64/encoding.h"
#include "arch/capstone.h"
#include "base/memory.h"

struct disassembler {
    csh handle;
};

struct disassembler *disassembler_new(uint64_t code_size)
{
    (void)code_size;
    struct disassembler *disassembler = NEW(struct disassembler);
    disassembler->handle = capstone_open();
    return disassembler;
}

void disassembler_free(struct disassembler *disassembler)
{
    if (disassembler->handle)
        capstone.close(&disassembler->handle);
    free(disassembler);
}

struct disassembly disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                               link_addr address)
{
    struct disassembly out = {.size = 1};
    if (size < WORD_SIZE || address % WORD_SIZE) {
        (void)snprintf(out.text, sizeof out.text, ".byte   0x%02x", bytes[0]);
        return out;
    }
    struct instruction instruction;
    out.size = WORD_SIZE;
    if (decode_word(bytes, address, &instruction)) {
        enum flow flow = instruction.form.flow;
        out.has_target = flow == FLOW_CALL || flow_is_direct_jump(flow);
        out.target = instruction.target;
    }
    cs_insn *named;
    if (!disassembler->handle ||
        !capstone.disasm(disassembler->handle, bytes, WORD_SIZE, address, 1, &named)) {
        (void)snprintf(out.text, sizeof out.text, ".inst   0x%08" PRIx32, word_at(bytes));
        return out;
    }
    (void)snprintf(out.text, sizeof out.text, *named->op_str ? "%-7.30s %s" : "%.30s%s",
                   named->mnemonic, named->op_str);
    capstone.free(named, 1);
    return out;
}
