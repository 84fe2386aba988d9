/* The fields of an instruction up to its displacement: prefixes, opcode, ModRM and SIB. These
 * bytes, the head, decide its length and its kind. */
#pragma once

#include "base/types.h"

enum opcode_map {
    MAP_PRIMARY,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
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
    uint8_t size;     /* Of the head. */
    uint8_t prefixes; /* enum prefix_bit */
    uint8_t rex;      /* enum rex_bit, also from a vector prefix. */
    uint8_t map, opcode, opcode_at;
    uint8_t modrm, sib;
    bool vector; /* VEX, EVEX or XOP. */
    bool has_modrm, has_sib;
};

/* Reads at most ENCODING_MAX_READ bytes, whatever they are. */
#define ENCODING_MAX_READ 24
struct encoding encoding_split(const uint8_t *bytes);

/* Only its size, and much faster. */
unsigned encoding_size(const uint8_t *bytes);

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
