#include "arch/instruction_text.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "arch/planner/backend/decode.h"
#include "base/array.h"
#include "base/memory.h"

/* Every machine that recordings can come from. */
static const struct instruction_set {
    unsigned elf_machine;
    cs_arch arch;
    cs_mode mode;
    cs_opt_value syntax;
    size_t alignment;
} INSTRUCTION_SETS[] = {
    {EM_X86_64, CS_ARCH_X86, CS_MODE_64, CS_OPT_SYNTAX_ATT, 1},
    {EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM, CS_OPT_SYNTAX_DEFAULT, 4},
};

/* This machine's lengths come from the planner's decoder, which is right also where capstone does
 * not know an instruction. */
struct disassembler {
    bool is_native;
    struct decoder *decoder;
    csh handle; /* Or 0. */
    size_t alignment;
};

struct disassembler *disassembler_new(unsigned elf_machine, uint64_t code_size)
{
    struct disassembler *disassembler = NEW(struct disassembler);
    disassembler->alignment = 1;
    disassembler->is_native = elf_machine == ELF_MACHINE;
    if (disassembler->is_native)
        disassembler->decoder = decoder_new(code_size);
    for (size_t i = 0; i < COUNT_OF(INSTRUCTION_SETS); i++) {
        const struct instruction_set *set = &INSTRUCTION_SETS[i];
        if (set->elf_machine != elf_machine ||
            !(disassembler->handle = capstone_open(set->arch, set->mode)))
            continue;
        disassembler->alignment = set->alignment;
        capstone.option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
        if (set->syntax != CS_OPT_SYNTAX_DEFAULT)
            capstone.option(disassembler->handle, CS_OPT_SYNTAX, set->syntax);
    }
    return disassembler;
}

void disassembler_free(struct disassembler *disassembler)
{
    if (disassembler->handle)
        capstone.close(&disassembler->handle);
    if (disassembler->is_native)
        decoder_free(disassembler->decoder);
    free(disassembler);
}

void disassembly_put_text(struct disassembly *out, const char *mnemonic, const char *operands)
{
    (void)snprintf(out->text, sizeof out->text, *operands ? "%-7s %s" : "%s%s", mnemonic, operands);
}

/* On every machine, the target of a relative branch is its last operand. */
static void read_target(const cs_insn *named, struct disassembly *out)
{
    const char *last = strrchr(named->op_str, ' ') ?: named->op_str;
    if (!memchr(named->detail->groups, CS_GRP_BRANCH_RELATIVE, named->detail->groups_count))
        return;
    out->has_target = true;
    out->target = strtoull(last + strspn(last, " #"), NULL, 0);
}

bool disassembly_ask_capstone(csh handle, const uint8_t *bytes, link_addr address,
                              struct disassembly *out)
{
    cs_insn *named;
    if (!handle || !capstone.disasm(handle, bytes, out->size, address, 1, &named))
        return false;
    out->size = named->size;
    disassembly_put_text(out, named->mnemonic, named->op_str);
    read_target(named, out);
    capstone.free(named, 1);
    return true;
}

struct disassembly disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                               link_addr address)
{
    struct disassembly out = {.size = size};
    if (!disassembler->is_native &&
        disassembly_ask_capstone(disassembler->handle, bytes, address, &out))
        return out;

    struct instruction instruction;
    out.size = MIN(size, disassembler->alignment - address % disassembler->alignment);
    if (disassembler->is_native &&
        decode(disassembler->decoder, bytes, size, address, &instruction)) {
        enum flow flow = instruction.form.flow;
        out.size = instruction.form.length;
        out.has_target = flow == FLOW_CALL || flow_is_direct_jump(flow);
        out.target = instruction.target;
        if (instruction_text(disassembler->handle, bytes, address, &out))
            return out;
    }
    char *at = out.text;
    for (size_t i = 0; i < out.size; i++)
        at += sprintf(at, i ? ",0x%02x" : ".byte   0x%02x", bytes[i]);
    return out;
}
