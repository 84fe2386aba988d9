/* The fields of an instruction up to its displacement: prefixes, opcode, ModRM and SIB. These
 * bytes, the head, decide its length and its kind. */
#pragma once

#include "base/types.h"

enum opcode_map {
    MAP_PRIMARY,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
    MAP_PROMOTED, /* APX's EVEX forms of the integer instructions. */
};

/* The first bytes of the prefixes that hold an opcode map and bits of registers. */
enum escape {
    ESCAPE_NONE,
    ESCAPE_EVEX = 0x62,
    ESCAPE_XOP = 0x8f,
    ESCAPE_VEX3 = 0xc4,
    ESCAPE_VEX2 = 0xc5,
    ESCAPE_REX2 = 0xd5,
};

/* The legacy prefix that two bits of EVEX stand for. */
enum implied_prefix {
    IMPLIED_NONE,
    IMPLIED_66,
    IMPLIED_F3,
    IMPLIED_F2,
};

/* What APX makes of EVEX's last byte. */
enum evex_flag {
    EVEX_NO_FLAGS = 4,
    EVEX_NEW_DESTINATION = 16,
};

enum prefix_bit {
    PREFIXED_OPERAND_SIZE = 1,
    PREFIXED_ADDRESS_SIZE = 2,
    PREFIXED_FS = 4,
    PREFIXED_GS = 8,
    PREFIXED_REP = 16,
    PREFIXED_OTHER = 32,
};

enum rex_bit {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

struct encoding {
    uint8_t size;              /* Of the head. */
    uint8_t prefixes;          /* enum prefix_bit */
    uint8_t rex;               /* enum rex_bit, also from a vector prefix. */
    uint8_t rex_high;          /* The same bits, for APX's fifth bit of each register number. */
    uint8_t escape, escape_at; /* enum escape */
    uint8_t map, opcode, opcode_at;
    uint8_t implied_prefix, extra_register, evex_flags; /* Only from EVEX. */
    uint8_t modrm, sib;
    bool vector; /* VEX, EVEX or XOP. */
    bool has_modrm, has_sib;
};

/* Reads at most ENCODING_MAX_READ bytes, whatever they are. */
#define ENCODING_MAX_READ 24
struct encoding encoding_split(const uint8_t *bytes);

/* Only its size, and much faster. */
unsigned encoding_size(const uint8_t *bytes);

bool encoding_is_prefix_or_escape(uint8_t byte);

/* The whole number of the register whose low three bits are given. */
static inline uint8_t encoding_register(const struct encoding *encoding, unsigned low_bits,
                                        enum rex_bit bit)
{
    return (uint8_t)(low_bits | (encoding->rex & bit ? 8 : 0) |
                     (encoding->rex_high & bit ? 16 : 0));
}

static inline unsigned modrm_mod(uint8_t modrm)
{
    return modrm >> 6;
}

static inline unsigned modrm_reg(uint8_t modrm)
{
    return modrm >> 3 & 7;
}

static inline unsigned modrm_rm(uint8_t modrm)
{
    return modrm & 7;
}
