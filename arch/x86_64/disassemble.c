#include "arch/disassemble.h"

#include <capstone/capstone.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/x86_64/decode.h"
#include "base/memory.h"

/* Lengths come from the decoder, which is right also where capstone does not know an instruction.
 */
struct disassembler {
    struct decoder *decoder;
    csh handle;
};

struct disassembler *disassembler_new(uint64_t code_size)
{
    struct disassembler *disassembler = NEW(struct disassembler);
    disassembler->decoder = decoder_new(code_size);
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &disassembler->handle) == CS_ERR_OK)
        cs_option(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    return disassembler;
}

void disassembler_free(struct disassembler *disassembler)
{
    cs_close(&disassembler->handle);
    decoder_free(disassembler->decoder);
    free(disassembler);
}

struct disassembly disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                               link_addr address)
{
    struct disassembly out = {.size = 1};
    struct instruction instruction;
    if (decode(disassembler->decoder, bytes, size, address, &instruction)) {
        enum flow flow = instruction.form.flow;
        out.size = instruction.form.length;
        out.has_target = flow == FLOW_CALL || flow_is_direct_jump(flow);
        out.target = instruction.target;
    }

    cs_insn *named = NULL;
    size_t count = cs_disasm(disassembler->handle, bytes, out.size, address, 1, &named);
    if (count && named->size == out.size) {
        (void)snprintf(out.text, sizeof out.text, *named->op_str ? "%-7s %s" : "%s%s",
                       named->mnemonic, named->op_str);
    } else {
        char *at = out.text;
        for (size_t i = 0; i < out.size; i++)
            at += sprintf(at, i ? ",0x%02x" : ".byte   0x%02x", bytes[i]);
    }
    if (count)
        cs_free(named, count);
    return out;
}
