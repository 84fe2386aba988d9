#include "arch/planner/backend/flags.h"

#include "arch/planner/sites.h"
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/opcodes.h"

/* Nearly every function compares or moves its stack pointer within a few instructions. */
#define MAX_INSTRUCTIONS 48

/* What an instruction does with the six arithmetic flags. */
enum flag_use {
    USE_UNKNOWN,
    USE_NONE,
    USE_READS,
    USE_WRITES_SOME,
    USE_WRITES_ALL,
};

/* What the reg field of ModRM, or the middle of the opcode, selects among add, or, and so on. */
static enum flag_use use_by_arithmetic(unsigned operation)
{
    const unsigned adc = 2, sbb = 3;
    return operation == adc || operation == sbb ? USE_READS : USE_WRITES_ALL;
}

static enum flag_use use_by_primary(const struct encoding *encoding)
{
    const unsigned rcl = 2, rcr = 3, dec = 1, complement = 2, neg = 3;
    unsigned operation = modrm_reg(encoding->modrm);
    switch (encoding->opcode) {
    case 0x00 ... 0x3d:
        return use_by_arithmetic(encoding->opcode >> 3);
    case 0x80 ... 0x83:
        return use_by_arithmetic(operation);
    case 0x84 ... 0x85: /* test */
    case 0xa8 ... 0xa9:
        return USE_WRITES_ALL;
    case 0xf6 ... 0xf7: /* test, not, neg, and then the multiplications and divisions */
        return operation == complement ? USE_NONE
               : operation <= neg      ? USE_WRITES_ALL
                                       : USE_WRITES_SOME;
    case 0xc0 ... 0xc1: /* Shifts and rotations */
    case 0xd0 ... 0xd3:
        return operation == rcl || operation == rcr ? USE_READS : USE_WRITES_SOME;
    case 0xfe ... 0xff: /* inc, dec, and push */
        return operation <= dec ? USE_WRITES_SOME : USE_NONE;
    case 0x69: /* imul */
    case 0x6b:
        return USE_WRITES_SOME;
    case 0x9c: /* pushf */
    case 0x9f: /* lahf */
    case 0xf5: /* cmc */
        return USE_READS;
    case 0x50 ... 0x5f: /* push, pop */
    case 0x63:          /* movsxd */
    case 0x68:          /* push */
    case 0x6a:
    case 0x86 ... 0x8b: /* xchg, mov */
    case 0x8d:          /* lea */
    case 0x90 ... 0x99: /* nop, xchg, sign extensions */
    case 0xb0 ... 0xbf: /* mov */
    case 0xc6 ... 0xc7:
    case 0xc9: /* leave */
        return USE_NONE;
    default:
        return USE_UNKNOWN;
    }
}

static enum flag_use use_by_escaped(const struct encoding *encoding)
{
    switch (encoding->opcode) {
    case 0x2e ... 0x2f: /* ucomiss, comiss */
        return USE_WRITES_ALL;
    case 0xaf: /* imul */
        return USE_WRITES_SOME;
    case 0x40 ... 0x4f: /* cmov and set, which with VEX are operations on masks */
    case 0x90 ... 0x9f:
        return encoding->vector ? USE_UNKNOWN : USE_READS;
    case 0x10 ... 0x1f: /* Vector moves, prefetches, nops and endbr64 */
    case 0x28 ... 0x2d: /* Vector moves and conversions */
    case 0x50 ... 0x76: /* Vector arithmetic */
    case 0x7c ... 0x7f:
    case 0xb6 ... 0xb7: /* movzx */
    case 0xbe ... 0xbf: /* movsx */
    case 0xc2:          /* Vector comparisons and shuffles */
    case 0xc4 ... 0xc6:
    case 0xc8 ... 0xcf: /* bswap */
    case 0xd0 ... 0xfe: /* Vector arithmetic */
        return USE_NONE;
    default:
        return USE_UNKNOWN;
    }
}

/* For an instruction that runs on, or a branch. */
static enum flag_use use_by(const struct instruction *instruction)
{
    if (instruction->form.flow == FLOW_BRANCH)
        return USE_READS;
    uint8_t bytes[ENCODING_MAX_READ] = {0};
    memcpy(bytes, instruction->bytes, instruction->form.length);
    struct encoding encoding = encoding_split(bytes);
    if (encoding.escape == ESCAPE_EVEX || encoding.escape == ESCAPE_XOP)
        return USE_UNKNOWN;
    if (encoding.map == MAP_0F)
        return use_by_escaped(&encoding);
    return encoding.map == MAP_PRIMARY && !encoding.vector ? use_by_primary(&encoding)
                                                           : USE_UNKNOWN;
}

/* Follows a straight line, into any direct call, to the first instruction that does something with
 * the flags. With `passes_some`, that is not one which only writes some. USE_NONE if it comes to a
 * return or an indirect call first. */
static enum flag_use first_use(const struct code *code, link_addr address, bool passes_some)
{
    struct instruction instruction;
    bool has_pushed = false;
    for (unsigned count = 0; count < MAX_INSTRUCTIONS &&
                             code_decode_anywhere(code, code->decoder, address, &instruction);
         count++) {
        const struct form *form = &instruction.form;
        if (form->flow == FLOW_RETURN)
            return has_pushed ? USE_UNKNOWN : USE_NONE;
        if (form->flow == FLOW_INDIRECT_CALL ||
            (form->flow == FLOW_INDIRECT_JUMP && code_holds(code, address) &&
             *code_facts(code, address) & FACT_MAY_DEPART))
            return USE_NONE;
        if (form->flow == FLOW_CALL || form->flow == FLOW_JUMP) {
            if (code_linkage_slot(code, code->decoder, instruction.target))
                return USE_WRITES_ALL;
            address = instruction.target;
            continue;
        }
        enum flag_use use = form->flow == FLOW_NEXT || form->flow == FLOW_BRANCH
                                ? use_by(&instruction)
                                : USE_UNKNOWN;
        if (use != USE_NONE && !(use == USE_WRITES_SOME && passes_some))
            return use;
        /* A return that follows one of these is a jump. */
        has_pushed = form->operation == OPERATION_PUSH || form->base == REGISTER_SP;
        address = instruction.end;
    }
    return USE_UNKNOWN;
}

/* Only what may be a call is decoded, which is few of all instructions. */
static bool may_be_call(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    while (at + 2 < size && bytes[at] != OPCODE_ESCAPE && encoding_is_prefix_or_escape(bytes[at]))
        at++;
    return bytes[at] == OPCODE_CALL || (bytes[at] == OPCODE_GROUP_5 && at + 1 < size &&
                                        modrm_reg(bytes[at + 1]) == GROUP_5_CALL);
}

/* What follows a call that never returns belongs to other paths. Where the callee is named by the
 * code, as Rust's panics are through the GOT, a branch to that place is taken to show this. */
static bool may_come_back(const struct code *code, const struct instruction *call)
{
    return !sites_never_returns(code, call) &&
           !(call->form.base == REGISTER_RIP && *code_facts(code, call->end) & FACT_BRANCHED);
}

bool flags_are_read_after_calls(const struct code *code)
{
    array_each(part, &code->parts)
        if (part->decoded && part->owner == part && !part->function->fragment &&
            first_use(code, part->start, false) == USE_READS)
            return true;
    array_each(part, &code->parts)
        for (link_addr at = part->start; part->decoded && at < part->end; at++) {
            if (!code_is_instruction(code, at) ||
                !may_be_call(part->bytes + (at - part->start), part->end - at))
                continue;
            struct instruction call = code_instruction(code, part, at);
            if (flow_is_call(call.form.flow) && call.end < part->end &&
                first_use(code, call.end, false) == USE_READS && may_come_back(code, &call))
                return true;
        }
    return false;
}

bool flags_are_dead(const struct code *code, link_addr address, bool read_after_calls)
{
    enum flag_use use = first_use(code, address, true);
    return use == USE_WRITES_ALL || (use == USE_NONE && !read_after_calls);
}
