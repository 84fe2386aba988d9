#include "arch/planner/backend/flags.h"

#include "arch/planner/sites.h"
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/opcodes.h"

/* Nearly every function compares or moves its stack pointer within a few instructions. */
#define MAX_INSTRUCTIONS 256
#define MAX_PATHS 16

enum flag {
    CARRY = 1,
    PARITY = 2,
    ADJUST = 4,
    ZERO = 8,
    SIGN = 16,
    OVERFLOW = 32,
    ALL_FLAGS = 63,
};

/* What an instruction does with them. One that it leaves undefined counts as written. */
struct flag_use {
    bool is_known;
    uint8_t reads, writes;
};

#define USES(reads, writes) ((struct flag_use){true, reads, writes})

/* Neither of these two lets a stub change the flags. They differ for the search for a reader, which
 * goes on past the first. It ends at the second, since what reads flags after that reads its own.
 */
#define UNKNOWN_USE ((struct flag_use){.is_known = false})
#define MAY_WRITE ((struct flag_use){.is_known = false, .writes = ALL_FLAGS})

/* For jcc, cmovcc and setcc. */
static struct flag_use use_by_condition(uint8_t opcode)
{
    static const uint8_t READS[] = {
        OVERFLOW, CARRY, ZERO, CARRY | ZERO, SIGN, PARITY, SIGN | OVERFLOW, ZERO | SIGN | OVERFLOW};
    return USES(READS[opcode % 16 / 2], 0);
}

/* What the reg field of ModRM, or the middle of the opcode, selects among add, or, and so on. */
static struct flag_use use_by_arithmetic(unsigned operation)
{
    const unsigned adc = 2, sbb = 3;
    return USES(operation == adc || operation == sbb ? CARRY : 0, ALL_FLAGS);
}

/* A count of zero, which one in cl may be, changes no flag. */
static struct flag_use use_by_shift(unsigned operation, bool has_count)
{
    const unsigned rcl = 2, rcr = 3;
    uint8_t writes = operation <= rcr ? CARRY | OVERFLOW : ALL_FLAGS;
    return USES(operation == rcl || operation == rcr ? CARRY : 0, has_count ? writes : 0);
}

/* Among the opcodes 0xda, 0xdb and 0xdf are fcmovcc and fcomi. */
static struct flag_use use_by_x87(const struct encoding *encoding)
{
    if (encoding->opcode != 0xdf && encoding->modrm >= 0xc0 && encoding->modrm <= 0xdf)
        return USES(CARRY | PARITY | ZERO, 0);
    return encoding->modrm >= 0xe8 ? MAY_WRITE : UNKNOWN_USE;
}

static struct flag_use use_by_primary(const struct encoding *encoding, uint8_t last_byte)
{
    const unsigned dec = 1, complement = 2;
    unsigned operation = modrm_reg(encoding->modrm);
    switch (encoding->opcode) {
    case 0x00 ... 0x3d:
        return use_by_arithmetic(encoding->opcode >> 3);
    case 0x80 ... 0x83:
        return use_by_arithmetic(operation);
    case 0x70 ... 0x7f:
        return use_by_condition(encoding->opcode);
    case 0x69: /* imul */
    case 0x6b:
    case 0x84 ... 0x85: /* test */
    case 0xa8 ... 0xa9:
        return USES(0, ALL_FLAGS);
    case 0xf6 ... 0xf7: /* test, not, neg, and then the multiplications and divisions */
        return USES(0, operation == complement ? 0 : ALL_FLAGS);
    case 0xc0 ... 0xc1:
        return use_by_shift(operation, last_byte % (encoding->rex & REX_W ? 64 : 32));
    case 0xd0 ... 0xd3:
        return use_by_shift(operation, encoding->opcode <= 0xd1);
    case 0xfe ... 0xff: /* inc, dec, and push */
        return USES(0, operation <= dec ? ALL_FLAGS & ~CARRY : 0);
    case 0xf5: /* cmc */
        return USES(CARRY, CARRY);
    case 0x9c:          /* pushf */
    case 0x9f:          /* lahf */
    case 0xe0 ... 0xe1: /* loopne, loope */
        return USES(ALL_FLAGS, 0);
    case 0x50 ... 0x5f: /* push, pop */
    case 0x63:          /* movsxd */
    case 0x68:          /* push */
    case 0x6a:
    case 0x86 ... 0x8b: /* xchg, mov */
    case 0x8d:          /* lea */
    case 0x90 ... 0x99: /* nop, xchg, sign extensions */
    case 0xb0 ... 0xbf: /* mov */
    case 0xc6 ... 0xc7:
    case 0xc9:          /* leave */
    case 0xe2 ... 0xe3: /* loop, jrcxz */
        return USES(0, 0);
    case 0x9d ... 0x9e: /* popf, sahf */
    case 0xa6 ... 0xa7: /* cmps */
    case 0xae ... 0xaf: /* scas */
    case 0xf8 ... 0xf9: /* clc, stc */
        return MAY_WRITE;
    case 0xda ... 0xdb:
    case 0xdf:
        return use_by_x87(encoding);
    default:
        return UNKNOWN_USE;
    }
}

static struct flag_use use_by_escaped(const struct encoding *encoding)
{
    switch (encoding->opcode) {
    case 0x2e ... 0x2f: /* ucomiss, comiss */
    case 0xaf:          /* imul */
        return USES(0, ALL_FLAGS);
    case 0x40 ... 0x4f: /* cmovcc, jcc and setcc, which with VEX are operations on masks */
    case 0x80 ... 0x9f:
        if (!encoding->vector)
            return use_by_condition(encoding->opcode);
        return encoding->opcode >= 0x98 ? MAY_WRITE : UNKNOWN_USE; /* kortest, ktest */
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
        return USES(0, 0);
    case 0x00 ... 0x03: /* verr, xtest, lar and their like */
    case 0xa3 ... 0xa5: /* bt, shld */
    case 0xab ... 0xad: /* bts, shrd */
    case 0xb0 ... 0xb3: /* cmpxchg, btr */
    case 0xb8 ... 0xbd: /* popcnt, bit tests and bit scans */
    case 0xc0 ... 0xc1: /* xadd */
    case 0xc7:          /* cmpxchg16b, rdrand */
        return MAY_WRITE;
    default:
        return UNKNOWN_USE;
    }
}

static struct flag_use use_by_0f38(const struct encoding *encoding)
{
    switch (encoding->opcode) {
    case 0xf6: /* adcx and adox, which with VEX are mulx */
        return encoding->vector ? UNKNOWN_USE : USES(CARRY | OVERFLOW, 0);
    case 0x0e ... 0x0f: /* vtestps */
    case 0x17:          /* ptest */
    case 0xf2 ... 0xf5: /* andn, blsr, bzhi */
    case 0xf7:          /* bextr */
        return MAY_WRITE;
    default:
        return UNKNOWN_USE;
    }
}

/* For an instruction that runs on, or a branch. */
static struct flag_use use_by(const struct instruction *instruction)
{
    uint8_t bytes[ENCODING_MAX_READ] = {0};
    memcpy(bytes, instruction->bytes, instruction->form.length);
    struct encoding encoding = encoding_split(bytes);
    if (encoding.escape == ESCAPE_XOP || encoding.map == MAP_PROMOTED)
        return MAY_WRITE;
    if (encoding.escape == ESCAPE_EVEX) /* These two opcodes are vucomiss and vcomiss. */
        return encoding.opcode == 0x2e || encoding.opcode == 0x2f ? MAY_WRITE : UNKNOWN_USE;
    if (encoding.map == MAP_0F3A) /* These four are the string comparisons. */
        return encoding.opcode >= 0x60 && encoding.opcode <= 0x63 ? MAY_WRITE : UNKNOWN_USE;
    if (encoding.map == MAP_0F38)
        return use_by_0f38(&encoding);
    if (encoding.map == MAP_0F)
        return use_by_escaped(&encoding);
    return encoding.map == MAP_PRIMARY && !encoding.vector
               ? use_by_primary(&encoding, bytes[instruction->form.length - 1])
               : UNKNOWN_USE;
}

/* What becomes of the flags on a path. Of several paths, the highest counts. */
enum fate {
    FATE_WRITTEN,
    FATE_PASSED_ON, /* By a return, or by a call or a jump that cannot be followed. */
    FATE_UNKNOWN,   /* They reach an instruction whose use of them is not known. */
    FATE_READ,      /* Or may be, where a search gives up. */
};

struct flag_path {
    link_addr address;
    uint8_t unwritten;
};

struct flag_search {
    const struct code *code;
    struct flag_path paths[MAX_PATHS];
    unsigned path_count, steps;
    bool has_met_unknown;
};

static bool add_path(struct flag_search *search, struct flag_path path)
{
    for (unsigned i = 0; i < search->path_count; i++)
        if (search->paths[i].address == path.address &&
            search->paths[i].unwritten == path.unwritten)
            return true;
    if (search->path_count == MAX_PATHS)
        return false;
    search->paths[search->path_count++] = path;
    return true;
}

/* Follows a straight line. The target of a branch, a jump or a direct call becomes another path. */
static enum fate follow(struct flag_search *search, struct flag_path path)
{
    const struct code *code = search->code;
    for (bool has_pushed = false; search->steps++ < MAX_INSTRUCTIONS;) {
        struct instruction instruction;
        if (!code_decode_anywhere(code, code->decoder, path.address, &instruction))
            return FATE_UNKNOWN;
        const struct form *form = &instruction.form;
        switch (form->flow) {
        case FLOW_RETURN:
            return has_pushed ? FATE_UNKNOWN : FATE_PASSED_ON;
        case FLOW_INDIRECT_CALL:
            return FATE_PASSED_ON;
        case FLOW_INDIRECT_JUMP:
            return form->base == REGISTER_RIP || (code_holds(code, path.address) &&
                                                  *code_facts(code, path.address) & FACT_MAY_DEPART)
                       ? FATE_PASSED_ON
                       : FATE_READ;
        case FLOW_STOP:
            return FATE_UNKNOWN;
        case FLOW_CALL:
        case FLOW_JUMP:
            return add_path(search, (struct flag_path){instruction.target, path.unwritten})
                       ? FATE_WRITTEN
                       : FATE_READ;
        default:
            break;
        }
        struct flag_use use = use_by(&instruction);
        search->has_met_unknown |= !use.is_known;
        if (use.reads & path.unwritten ||
            (form->flow == FLOW_BRANCH &&
             !add_path(search, (struct flag_path){instruction.target, path.unwritten})))
            return FATE_READ;
        path = (struct flag_path){instruction.end, path.unwritten & ~use.writes};
        if (!path.unwritten)
            return FATE_WRITTEN;
        /* A return that follows one of these is a jump. */
        has_pushed = form->operation == OPERATION_PUSH || form->base == REGISTER_SP;
    }
    return FATE_READ;
}

static enum fate fate_from(const struct code *code, link_addr address)
{
    struct flag_search search = {code, {{address, ALL_FLAGS}}, .path_count = 1};
    enum fate fate = FATE_WRITTEN;
    for (unsigned i = 0; i < search.path_count && fate != FATE_READ; i++) {
        enum fate next = follow(&search, search.paths[i]);
        fate = next > fate ? next : fate;
    }
    return search.has_met_unknown && fate < FATE_UNKNOWN ? FATE_UNKNOWN : fate;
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

/* What follows a call that never returns belongs to other paths. */
bool flags_are_read_after_calls(const struct code *code)
{
    array_each(part, &code->parts)
        if (part->decoded && part->owner == part && !part->function->fragment &&
            fate_from(code, part->start) == FATE_READ)
            return true;
    array_each(part, &code->parts)
        for (link_addr at = part->start; part->decoded && at < part->end; at++) {
            if (!code_is_instruction(code, at) ||
                !may_be_call(part->bytes + (at - part->start), part->end - at))
                continue;
            struct instruction call = code_instruction(code, part, at);
            if (flow_is_call(call.form.flow) && call.end < part->end &&
                fate_from(code, call.end) == FATE_READ && !sites_never_returns(code, &call))
                return true;
        }
    return false;
}

bool flags_are_dead(const struct code *code, link_addr address, bool read_after_calls)
{
    return fate_from(code, address) <= (read_after_calls ? FATE_WRITTEN : FATE_PASSED_ON);
}
