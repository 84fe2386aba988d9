#include "arch/x86_64/encoding.h"

#include "arch/planner/instruction.h"

#define REX_MARK 0x40

static const uint8_t PREFIXES[256] = {
    [0x26] = PREFIXED_OTHER,        [0x2e] = PREFIXED_OTHER,        [0x36] = PREFIXED_OTHER,
    [0x3e] = PREFIXED_OTHER,        [0x64] = PREFIXED_FS,           [0x65] = PREFIXED_GS,
    [0x66] = PREFIXED_OPERAND_SIZE, [0x67] = PREFIXED_ADDRESS_SIZE, [0xf0] = PREFIXED_OTHER,
    [0xf2] = PREFIXED_OTHER,        [0xf3] = PREFIXED_REP,          [0x40 ... 0x4f] = REX_MARK,
};

static const bool PRIMARY_HAS_MODRM[256] = {
    [0x00 ... 0x03] = true, [0x08 ... 0x0b] = true, [0x10 ... 0x13] = true, [0x18 ... 0x1b] = true,
    [0x20 ... 0x23] = true, [0x28 ... 0x2b] = true, [0x30 ... 0x33] = true, [0x38 ... 0x3b] = true,
    [0x63] = true,          [0x69] = true,          [0x6b] = true,          [0x80 ... 0x8f] = true,
    [0xc0 ... 0xc1] = true, [0xc6 ... 0xc7] = true, [0xd0 ... 0xd3] = true, [0xd8 ... 0xdf] = true,
    [0xf6 ... 0xf7] = true, [0xfe ... 0xff] = true,
};

static const bool ESCAPED_LACKS_MODRM[256] = {
    [0x04 ... 0x0c] = true, [0x0e] = true,          [0x30 ... 0x37] = true, [0x77] = true,
    [0x80 ... 0x8f] = true, [0xa0 ... 0xa2] = true, [0xa8 ... 0xaa] = true, [0xc8 ... 0xcf] = true,
};

static inline void add_prefix(struct encoding *encoding, uint8_t prefix)
{
    /* REX counts only as the last prefix. */
    encoding->rex = PREFIXES[prefix] == REX_MARK ? prefix & 0x0f : 0;
    encoding->prefixes |= PREFIXES[prefix] & ~REX_MARK;
}

/* Its bits of register numbers are stored inverted, but for APX's fifth bit of the base. */
static inline void read_evex(const uint8_t *bytes, struct encoding *encoding)
{
    encoding->map = bytes[1] & 0x07;
    encoding->rex |= bytes[2] >> 4 & REX_W;
    encoding->rex_high = (bytes[1] & 0x10 ? 0 : REX_R) | (bytes[2] & 0x04 ? 0 : REX_X) |
                         (bytes[1] & 0x08 ? REX_B : 0);
    encoding->implied_prefix = bytes[2] & 0x03;
    encoding->extra_register = (~bytes[2] >> 3 & 0x0f) | (bytes[3] & 0x08 ? 0 : 0x10);
    encoding->evex_flags = bytes[3];
}

/* Returns how many bytes come before the opcode. */
__attribute__((always_inline)) static inline unsigned read_escape(const uint8_t *bytes,
                                                                  struct encoding *encoding)
{
    bool is_xop = bytes[0] == ESCAPE_XOP && (bytes[1] & 0x1f) >= 8;
    if (bytes[0] == 0x0f) {
        encoding->map = bytes[1] == 0x38 ? MAP_0F38 : bytes[1] == 0x3a ? MAP_0F3A : MAP_0F;
        return encoding->map == MAP_0F ? 1 : 2;
    }
    if (bytes[0] == ESCAPE_REX2) {
        encoding->escape = bytes[0];
        encoding->map = bytes[1] & 0x80 ? MAP_0F : MAP_PRIMARY;
        encoding->rex = bytes[1] & 0x0f;
        encoding->rex_high = bytes[1] >> 4 & (REX_R | REX_X | REX_B);
        return 2;
    }
    if (bytes[0] == ESCAPE_VEX2) {
        encoding->escape = bytes[0];
        encoding->vector = true;
        encoding->map = MAP_0F;
        encoding->rex = ~bytes[1] >> 5 & REX_R;
        return 2;
    }
    if (bytes[0] == ESCAPE_VEX3 || bytes[0] == ESCAPE_EVEX || is_xop) {
        encoding->escape = bytes[0];
        encoding->vector = true;
        encoding->map = bytes[1] & 0x1f;
        encoding->rex = ~bytes[1] >> 5 & (REX_R | REX_X | REX_B);
        if (bytes[0] != ESCAPE_EVEX)
            return 3;
        read_evex(bytes, encoding);
        return 4;
    }
    return 0;
}

__attribute__((always_inline)) static inline struct encoding split(const uint8_t *bytes)
{
    struct encoding encoding = {0};
    /* Half of all instructions have just one prefix, so a branch on it could not be predicted. */
    unsigned at = (PREFIXES[bytes[0]] != 0) & (PREFIXES[bytes[1]] == 0);
    if (at)
        add_prefix(&encoding, bytes[0]);
    for (; at < INSTRUCTION_MAX_SIZE && PREFIXES[bytes[at]]; at++)
        add_prefix(&encoding, bytes[at]);
    encoding.escape_at = (uint8_t)at;
    at += read_escape(bytes + at, &encoding);
    encoding.opcode_at = (uint8_t)at;
    encoding.opcode = bytes[at++];

    if (encoding.map == MAP_PRIMARY)
        encoding.has_modrm = PRIMARY_HAS_MODRM[encoding.opcode];
    else if (encoding.vector)
        encoding.has_modrm = encoding.map != MAP_0F || encoding.opcode != 0x77; /* vzeroupper */
    else
        encoding.has_modrm = encoding.map != MAP_0F || !ESCAPED_LACKS_MODRM[encoding.opcode];
    encoding.modrm = encoding.has_modrm ? bytes[at] : 0;
    encoding.has_sib = modrm_mod(encoding.modrm) != 3 && modrm_rm(encoding.modrm) == 4;
    encoding.sib = encoding.has_sib ? bytes[at + 1] : 0;
    encoding.size = (uint8_t)(at + encoding.has_modrm + encoding.has_sib);
    return encoding;
}

struct encoding encoding_split(const uint8_t *bytes)
{
    return split(bytes);
}

unsigned encoding_size(const uint8_t *bytes)
{
    return split(bytes).size;
}

bool encoding_is_prefix_or_escape(uint8_t byte)
{
    return PREFIXES[byte] || read_escape((const uint8_t[4]){byte}, &(struct encoding){0});
}
