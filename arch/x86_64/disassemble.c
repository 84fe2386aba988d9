#include "arch/disassemble.h"

#include <inttypes.h>
#include <string.h>

#include "arch/capstone.h"
#include "arch/planner/backend/decode.h"
#include "arch/x86_64/apx_text.h"
#include "base/cleanup.h"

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
    disassembler->handle = capstone_open();
    if (disassembler->handle)
        capstone.option(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    return disassembler;
}

void disassembler_free(struct disassembler *disassembler)
{
    if (disassembler->handle)
        capstone.close(&disassembler->handle);
    decoder_free(disassembler->decoder);
    free(disassembler);
}

static void put_text(struct disassembly *out, const char *mnemonic, const char *operands)
{
    (void)snprintf(out->text, sizeof out->text, *operands ? "%-7s %s" : "%s%s", mnemonic, operands);
}

/* False if capstone knows neither the instruction, which is `out->size` bytes, nor an equivalent.
 */
static bool name_instruction(csh handle, const uint8_t *bytes, link_addr address,
                             struct disassembly *out)
{
    uint8_t padded[ENCODING_MAX_READ] = {0};
    struct encoding encoding = encoding_split(memcpy(padded, bytes, out->size));
    if (encoding.size > out->size)
        return false;
    if (apx_is_absolute_jump(&encoding)) {
        uint64_t target;
        memcpy(&target, padded + encoding.size, sizeof target);
        AUTO_FREE char *operand = memory_format("$0x%" PRIx64, target);
        put_text(out, "jmpabs", operand);
        return true;
    }

    struct apx_equivalent equivalent;
    bool is_apx = apx_find_equivalent(padded, out->size, &encoding, &equivalent);
    if (!is_apx && encoding.escape == ESCAPE_EVEX && encoding.map == MAP_PROMOTED)
        return false;
    size_t size = is_apx ? out->size + equivalent.head_size - encoding.size : out->size;
    cs_insn *named;
    if (!handle ||
        !capstone.disasm(handle, is_apx ? equivalent.bytes : bytes, size, address, 1, &named))
        return false;
    bool is_whole = named->size == size;
    AUTO_FREE char *mnemonic = is_apx ? apx_mnemonic(&encoding, named->mnemonic) : NULL;
    AUTO_FREE char *operands = is_apx ? apx_operands(&encoding, &equivalent, named->op_str) : NULL;
    put_text(out, mnemonic ?: named->mnemonic, operands ?: named->op_str);
    capstone.free(named, 1);
    return is_whole;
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

    if (!name_instruction(disassembler->handle, bytes, address, &out)) {
        char *at = out.text;
        for (size_t i = 0; i < out.size; i++)
            at += sprintf(at, i ? ",0x%02x" : ".byte   0x%02x", bytes[i]);
    }
    return out;
}
