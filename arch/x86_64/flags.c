#include "arch/planner/backend/flags.h"

#include "arch/x86_64/encoding.h"

/* Nearly every function compares or moves its stack pointer within a few instructions. */
#define MAX_INSTRUCTIONS 48

/* What an instruction does with the six arithmetic flags. */
enum flag_use {
    MAY_READ,
    IGNORES, /* It reads none, and may leave some as they are. */
    WRITES_ALL,
};

/* What the reg field of ModRM, or the middle of the opcode, selects among add, or, and so on. */
static enum flag_use use_by_arithmetic(unsigned operation)
{
    const unsigned adc = 2, sbb = 3;
    return operation == adc || operation == sbb ? MAY_READ : WRITES_ALL;
}

static enum flag_use use_by_primary(const struct encoding *encoding)
{
    const unsigned rcl = 2, rcr = 3, not = 2;
    unsigned operation = modrm_reg(encoding->modrm);
    switch (encoding->opcode) {
    case 0x00 ... 0x3d:
        return use_by_arithmetic(encoding->opcode >> 3);
    case 0x80 ... 0x83:
        return use_by_arithmetic(operation);
    case 0x84 ... 0x85: /* test */
    case 0xa8 ... 0xa9:
        return WRITES_ALL;
    case 0xf6 ... 0xf7: /* test, not, neg, and then the multiplications and divisions */
        return operation <= 3 && operation != not ? WRITES_ALL : IGNORES;
    case 0xc0 ... 0xc1: /* Shifts and rotations */
    case 0xd0 ... 0xd3:
        return operation == rcl || operation == rcr ? MAY_READ : IGNORES;
    case 0xfe ... 0xff: /* inc, dec */
        return operation <= 1 ? IGNORES : MAY_READ;
    case 0x50 ... 0x5f: /* push, pop */
    case 0x63:          /* movsxd */
    case 0x68 ... 0x6b: /* push, imul */
    case 0x86 ... 0x8b: /* xchg, mov */
    case 0x8d:          /* lea */
    case 0x90 ... 0x99: /* nop, xchg, sign extensions */
    case 0xb0 ... 0xbf: /* mov */
    case 0xc6 ... 0xc7:
    case 0xc9: /* leave */
        return IGNORES;
    default:
        return MAY_READ;
    }
}

static enum flag_use use_by_escaped(const struct encoding *encoding)
{
    switch (encoding->opcode) {
    case 0x2e ... 0x2f: /* ucomiss, comiss */
        return WRITES_ALL;
    case 0x10 ... 0x1f: /* Vector moves, prefetches, nops and endbr64 */
    case 0x28 ... 0x2d: /* Vector moves and conversions */
    case 0x50 ... 0x76: /* Vector arithmetic */
    case 0x7e ... 0x7f:
    case 0xaf:          /* imul */
    case 0xb6 ... 0xb7: /* movzx */
    case 0xbe ... 0xbf: /* movsx */
    case 0xc8 ... 0xcf: /* bswap */
    case 0xd0 ... 0xfe: /* Vector arithmetic */
        return IGNORES;
    default:
        return MAY_READ;
    }
}

static enum flag_use use_by(const struct instruction *instruction)
{
    uint8_t bytes[ENCODING_MAX_READ] = {0};
    memcpy(bytes, instruction->bytes, instruction->form.length);
    struct encoding encoding = encoding_split(bytes);
    if (encoding.escape == ESCAPE_EVEX || encoding.escape == ESCAPE_XOP)
        return MAY_READ;
    if (encoding.map == MAP_0F)
        return use_by_escaped(&encoding);
    return encoding.map == MAP_PRIMARY && !encoding.vector ? use_by_primary(&encoding) : MAY_READ;
}

/* Whether the instruction may move the stack pointer, or change the return address. */
static bool uses_stack(const struct form *form)
{
    return form_writes(form, REGISTER_SP) || form->base == REGISTER_SP;
}

/* Only straight lines are followed, since a branch reads the flags. None survive a PLT entry, which
 * may lead through the loader. */
bool flags_are_dead(const struct code *code, link_addr address, link_addr returns_to)
{
    struct instruction instruction;
    for (unsigned count = 0; address && count < MAX_INSTRUCTIONS &&
                             code_decode_anywhere(code, code->decoder, address, &instruction);
         count++) {
        enum flow flow = instruction.form.flow;
        if (flow == FLOW_NEXT) {
            enum flag_use use = use_by(&instruction);
            if (use != IGNORES)
                return use == WRITES_ALL;
            returns_to = uses_stack(&instruction.form) ? 0 : returns_to;
            address = instruction.end;
        } else if (flow == FLOW_RETURN) {
            address = returns_to;
            returns_to = 0;
        } else if (flow == FLOW_CALL || flow == FLOW_JUMP) {
            if (code_linkage_slot(code, code->decoder, instruction.target))
                return true;
            returns_to = flow == FLOW_CALL ? instruction.end : returns_to;
            address = instruction.target;
        } else {
            return false;
        }
    }
    return false;
}
