#include "arch/x86_64/apx.h"

#include <string.h>
#include <sys/param.h>

#include "arch/x86_64/opcodes.h"

#define PREFIX_OPERAND_SIZE 0x66
#define PREFIX_REP 0xf3
#define PREFIX_REPNE 0xf2
#define REX 0x40

/* The opcodes in this file are those of Intel's APX specification. Most instructions keep their old
 * number in MAP_PROMOTED. Row 4 of that map has cmov, cfcmov and set, one for each condition. */
static bool is_move_or_set_on_condition(const struct encoding *encoding)
{
    return (encoding->opcode & 0xf0) == 0x40;
}

static bool is_set_on_condition(const struct encoding *encoding)
{
    return is_move_or_set_on_condition(encoding) && encoding->implied_prefix == IMPLIED_F2;
}

enum apx_variant apx_variant_of(const struct encoding *encoding)
{
    if (encoding->map != MAP_PROMOTED)
        return APX_SAME;
    unsigned opcode = encoding->opcode, group = modrm_reg(encoding->modrm);
    bool new_destination = encoding->evex_flags & EVEX_NEW_DESTINATION;
    if (opcode == 0x8f) /* pop */
        return APX_POP_PAIR;
    if (opcode == OPCODE_GROUP_5 && group == GROUP_5_PUSH)
        return APX_PUSH_PAIR;
    /* cmp and test, with a register and then with an immediate. */
    if ((opcode & ~3U) == 0x38 || (opcode & ~1U) == 0x84 ||
        ((opcode & ~3U) == 0x80 && group == 7) || ((opcode & ~1U) == 0xf6 && group < 2))
        return APX_CONDITIONAL_TEST;
    if (is_set_on_condition(encoding) || opcode == 0x69 || opcode == 0x6b) /* Or imul. */
        return new_destination ? APX_ZERO_UPPER : APX_SAME;
    if (is_move_or_set_on_condition(encoding) && !new_destination)
        return APX_FAULTLESS_MOVE;
    return new_destination ? APX_NEW_DESTINATION : APX_SAME;
}

unsigned apx_immediate_size(const struct encoding *encoding)
{
    bool is_test = modrm_reg(encoding->modrm) < 2;
    unsigned full = encoding->implied_prefix == IMPLIED_66 && !(encoding->rex & REX_W) ? 2 : 4;
    switch (encoding->opcode) {
    case 0x24: /* shld, shrd */
    case 0x2c:
    case 0x6b: /* imul */
    case 0x80: /* add, cmp and the rest of group 1 */
    case 0x83:
    case 0xc0 ... 0xc1: /* Shifts and rotations */
        return 1;
    case 0x69: /* imul */
    case 0x81: /* Group 1 */
        return full;
    case 0xf6: /* Group 3, in which only test has an immediate */
        return is_test;
    case 0xf7:
        return is_test ? full : 0;
    default:
        return 0;
    }
}

bool apx_is_undefined(const struct encoding *encoding)
{
    unsigned row = encoding->opcode >> 4;
    if (encoding->escape != ESCAPE_REX2 || apx_is_absolute_jump(encoding))
        return false;
    if (encoding->map == MAP_0F)
        return row == 0x3 || row == 0x8;
    return row == 0x4 || row == 0x7 || row == 0xa || row == 0xe ||
           encoding_is_prefix_or_escape(encoding->opcode);
}

struct legacy_opcode {
    uint8_t prefix; /* One that selects the instruction, or 0. */
    uint8_t map, opcode;
};

/* False for the instructions that are new, and for those of the kernel. */
static bool find_legacy_opcode(const struct encoding *encoding, struct legacy_opcode *out)
{
    /* By their number in MAP_PROMOTED: those that had another prefix or map before. */
    static const struct legacy_opcode MOVED[256] = {
        [0x24] = {0, MAP_0F, 0xa4},              /* shld */
        [0x2c] = {0, MAP_0F, 0xac},              /* shrd */
        [0xa5] = {0, MAP_0F, 0xa5},              /* shld by cl */
        [0xad] = {0, MAP_0F, 0xad},              /* shrd by cl */
        [0xaf] = {0, MAP_0F, 0xaf},              /* imul */
        [0x60] = {0, MAP_0F38, 0xf0},            /* movbe */
        [0x61] = {0, MAP_0F38, 0xf1},            /* movbe */
        [0x66] = {0, MAP_0F38, 0xf6},            /* adcx, adox */
        [0x88] = {PREFIX_REP, MAP_0F, 0xb8},     /* popcnt */
        [0xf4] = {PREFIX_REP, MAP_0F, 0xbc},     /* tzcnt */
        [0xf5] = {PREFIX_REP, MAP_0F, 0xbd},     /* lzcnt */
        [0xf0] = {PREFIX_REPNE, MAP_0F38, 0xf0}, /* crc32 */
        [0xf1] = {PREFIX_REPNE, MAP_0F38, 0xf1}, /* crc32 */
    };
    /* Those that have the same number in the primary map. */
    static const bool KEPT[256] = {
        [0x00 ... 0x03] = true, [0x08 ... 0x0b] = true, [0x10 ... 0x13] = true,
        [0x18 ... 0x1b] = true, [0x20 ... 0x23] = true, [0x28 ... 0x2b] = true,
        [0x30 ... 0x33] = true, [0x38 ... 0x3b] = true, [0x69] = true,
        [0x6b] = true,          [0x80 ... 0x85] = true, [0x8f] = true,
        [0xc0 ... 0xc1] = true, [0xd0 ... 0xd3] = true, [0xf6 ... 0xf7] = true,
        [0xfe ... 0xff] = true,
    };
    uint8_t opcode = encoding->opcode;
    if (is_set_on_condition(encoding))
        *out = (struct legacy_opcode){0, MAP_0F, 0x90 | (opcode & 0x0f)};
    else if (apx_variant_of(encoding) == APX_FAULTLESS_MOVE)
        *out = (struct legacy_opcode){.opcode = encoding->evex_flags & EVEX_NO_FLAGS ? OPCODE_STORE
                                                                                     : OPCODE_LOAD};
    else if (is_move_or_set_on_condition(encoding))
        *out = (struct legacy_opcode){0, MAP_0F, opcode};
    else if (MOVED[opcode].opcode)
        *out = MOVED[opcode];
    else if (KEPT[opcode])
        *out = (struct legacy_opcode){.opcode = opcode};
    else
        return false;
    if (encoding->implied_prefix == IMPLIED_F3)
        out->prefix = PREFIX_REP;
    return true;
}

/* BMI and kmov, which had only a VEX form before. */
static bool was_vex(const struct encoding *encoding)
{
    unsigned opcode = encoding->opcode;
    return (encoding->map == MAP_0F && (opcode & ~3U) == 0x90) ||
           (encoding->map == MAP_0F38 && opcode >= 0xf2 && opcode <= 0xf7) ||
           (encoding->map == MAP_0F3A && opcode == 0xf0);
}

/* In these the reg field is a part of the opcode, or names a special register. */
static bool is_group(const struct encoding *encoding)
{
    static const bool PRIMARY[256] = {
        [0x80 ... 0x83] = true, [0x8c] = true,          [0x8e ... 0x8f] = true,
        [0xc0 ... 0xc1] = true, [0xc6 ... 0xc7] = true, [0xd0 ... 0xdf] = true,
        [0xf6 ... 0xf7] = true, [0xfe ... 0xff] = true,
    };
    static const bool ESCAPED[256] = {
        [0x00 ... 0x01] = true, [0x0d] = true, [0x18 ... 0x23] = true, [0x71 ... 0x73] = true,
        [0xae] = true,          [0xba] = true, [0xc7] = true,
    };
    if (encoding->map == MAP_PRIMARY || encoding->map == MAP_PROMOTED)
        return PRIMARY[encoding->opcode];
    return encoding->vector ? encoding->map == MAP_0F38 && encoding->opcode == 0xf3
                            : ESCAPED[encoding->opcode];
}

/* Of the other vector instructions, conversions to an integer and vpextrw have a general register
 * in the reg field. */
static bool has_general_reg_field(const struct encoding *encoding)
{
    unsigned pair = encoding->opcode & ~1U;
    if (encoding->escape == ESCAPE_REX2 || encoding->map == MAP_PROMOTED || was_vex(encoding))
        return !is_group(encoding);
    return encoding->map != MAP_0F38 && encoding->map != MAP_0F3A &&
           (encoding->opcode == 0xc5 ||
            ((pair == 0x2c || pair == 0x78) && encoding->implied_prefix >= IMPLIED_F3));
}

/* bswap; push and pop; mov of an immediate; xchg with the accumulator. */
static bool has_register_in_opcode(const struct encoding *encoding)
{
    unsigned opcode = encoding->opcode;
    if (encoding->escape != ESCAPE_REX2 || encoding->map == MAP_0F)
        return encoding->escape == ESCAPE_REX2 && (opcode & ~7U) == 0xc8;
    return opcode >> 4 == 0x5 || opcode >> 4 == 0xb || (opcode & ~7U) == 0x90;
}

/* Three bits of one byte that name a register, together with a bit of REX and one of APX. */
struct field {
    uint8_t *byte;
    unsigned shift;
    enum rex_bit bit;
};

/* Lists those that name a general register. With mod 0, the number of rbp means "no base". */
static size_t find_fields(struct encoding *encoding, struct field fields[3])
{
    size_t count = 0;
    uint8_t *base = encoding->has_sib ? &encoding->sib : &encoding->modrm;
    if (has_register_in_opcode(encoding))
        fields[count++] = (struct field){&encoding->opcode, 0, REX_B};
    else if (encoding->has_modrm && (modrm_mod(encoding->modrm) || modrm_rm(*base) != REGISTER_RBP))
        fields[count++] = (struct field){base, 0, REX_B};
    if (encoding->has_modrm && has_general_reg_field(encoding))
        fields[count++] = (struct field){&encoding->modrm, 3, REX_R};
    if (encoding->has_sib)
        fields[count++] = (struct field){&encoding->sib, 3, REX_X};
    return count;
}

static unsigned register_in(const struct encoding *encoding, struct field field)
{
    return encoding_register(encoding, *field.byte >> field.shift & 7, field.bit);
}

/* `unused` has a bit for each register that may still stand in. */
static uint8_t take_stand_in(unsigned *unused, unsigned real, struct apx_equivalent *out)
{
    unsigned stand_in = (unsigned)__builtin_ctz(*unused);
    *unused &= *unused - 1;
    out->real[stand_in] = (uint8_t)real;
    return (uint8_t)stand_in;
}

/* Returns whether any register was replaced. */
static bool replace_new_registers(struct encoding *encoding, struct apx_equivalent *out)
{
    /* Not r12 and r13, whose low bits would change the form of an address. */
    unsigned unused = 1 << 8 | 1 << 9 | 1 << 10 | 1 << 11 | 1 << 14 | 1 << 15;
    struct field fields[3];
    size_t count = find_fields(encoding, fields);
    for (size_t i = 0; i < count; i++)
        unused &= ~(1U << register_in(encoding, fields[i]));
    if (was_vex(encoding))
        unused &= ~(1U << encoding->extra_register);

    unsigned unused_before = unused;
    for (const struct field *field = fields; field < fields + count; field++) {
        unsigned real = register_in(encoding, *field);
        if (real < LEGACY_REGISTER_COUNT)
            continue;
        unsigned low_bits = take_stand_in(&unused, real, out) & 7;
        *field->byte = (uint8_t)((*field->byte & ~(7U << field->shift)) | low_bits << field->shift);
        encoding->rex |= field->bit;
        encoding->rex_high &= ~field->bit;
    }
    if (was_vex(encoding) && encoding->extra_register >= LEGACY_REGISTER_COUNT)
        encoding->extra_register = take_stand_in(&unused, encoding->extra_register, out);
    return unused != unused_before;
}

static uint8_t *put_legacy(uint8_t *at, const struct encoding *encoding,
                           struct legacy_opcode opcode)
{
    if (encoding->implied_prefix == IMPLIED_66)
        *at++ = PREFIX_OPERAND_SIZE;
    if (opcode.prefix)
        *at++ = opcode.prefix;
    *at++ = REX | encoding->rex;
    if (opcode.map != MAP_PRIMARY)
        *at++ = OPCODE_ESCAPE;
    if (opcode.map == MAP_0F38)
        *at++ = 0x38;
    *at++ = opcode.opcode;
    return at;
}

/* In VEX and EVEX, the bits of register numbers are stored inverted. */
static uint8_t *put_vector(uint8_t *at, const struct encoding *encoding)
{
    bool as_vex = was_vex(encoding);
    unsigned old_evex_bits = encoding->rex_high & REX_R ? 0 : 0x10;
    *at++ = as_vex ? ESCAPE_VEX3 : ESCAPE_EVEX;
    *at++ = (uint8_t)((~encoding->rex & 7) << 5 | (as_vex ? 0 : old_evex_bits) | encoding->map);
    *at++ = (uint8_t)((encoding->rex & REX_W) << 4 | (~encoding->extra_register & 15) << 3 |
                      (as_vex ? 0 : 4) | encoding->implied_prefix);
    if (!as_vex)
        *at++ = encoding->evex_flags;
    *at++ = encoding->opcode;
    return at;
}

bool apx_find_equivalent(const uint8_t *bytes, size_t size, const struct encoding *encoding,
                         struct apx_equivalent *out)
{
    if ((encoding->escape != ESCAPE_REX2 && encoding->escape != ESCAPE_EVEX) ||
        encoding->size > INSTRUCTION_MAX_SIZE || apx_is_undefined(encoding) ||
        apx_is_absolute_jump(encoding))
        return false;
    *out = (struct apx_equivalent){0};
    for (uint8_t i = 0; i < LEGACY_REGISTER_COUNT; i++)
        out->real[i] = i;
    struct encoding old = *encoding;
    bool replaced = replace_new_registers(&old, out);

    uint8_t *at = mempcpy(out->bytes, bytes, encoding->escape_at);
    struct legacy_opcode opcode = {0, old.map, old.opcode};
    if (old.escape == ESCAPE_REX2 || (old.map == MAP_PROMOTED && find_legacy_opcode(&old, &opcode)))
        at = put_legacy(at, &old, opcode);
    else if (old.map != MAP_PROMOTED && (replaced || was_vex(&old)))
        at = put_vector(at, &old);
    else
        return false;
    if (old.has_modrm)
        *at++ = old.modrm;
    if (old.has_sib)
        *at++ = old.sib;
    out->head_size = (uint8_t)(at - out->bytes);
    memcpy(at, bytes + encoding->size, MIN(size, INSTRUCTION_MAX_SIZE) - encoding->size);
    return true;
}
