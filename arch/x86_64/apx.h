/* Intel's Advanced Performance Extensions, which capstone does not know. They add the registers r16
 * to r31 through the REX2 prefix and through spare bits of EVEX. They also give most integer
 * instructions an EVEX form, which can have a destination apart from its sources.
 *
 * Such an instruction is read through an equivalent one from before APX, in which unused older
 * registers stand in for the new ones. */
#pragma once

#include "arch/planner/instruction.h"
#include "arch/x86_64/encoding.h"

#define LEGACY_REGISTER_COUNT 16

struct apx_equivalent {
    uint8_t bytes[ENCODING_MAX_READ + INSTRUCTION_MAX_SIZE];
    uint8_t head_size;                   /* Of its bytes up to the displacement (encoding.h). */
    uint8_t real[LEGACY_REGISTER_COUNT]; /* The register that each of its own stands for. */
};

/* `size` covers at least the head, and the rest reads as zeros. False if the instruction needs no
 * equivalent or has none. */
bool apx_find_equivalent(const uint8_t *bytes, size_t size, const struct encoding *encoding,
                         struct apx_equivalent *out);

/* What an instruction of MAP_PROMOTED does, beyond what its equivalent does. */
enum apx_variant {
    APX_SAME,
    APX_NEW_DESTINATION,  /* It writes `extra_register`, and only reads its other operands. */
    APX_ZERO_UPPER,       /* setzu, imulzu: the rest of the destination register is cleared. */
    APX_CONDITIONAL_TEST, /* ccmp, ctest */
    APX_FAULTLESS_MOVE,   /* cfcmov */
    APX_PUSH_PAIR,        /* `extra_register` goes first. */
    APX_POP_PAIR,
};

enum apx_variant apx_variant_of(const struct encoding *encoding);

/* For an instruction of MAP_PROMOTED. */
unsigned apx_immediate_size(const struct encoding *encoding);

/* jmpabs, whose target is a 64-bit constant. */
static inline bool apx_is_absolute_jump(const struct encoding *encoding)
{
    return encoding->escape == ESCAPE_REX2 && encoding->map == MAP_PRIMARY &&
           encoding->opcode == 0xa1 && !(encoding->rex & REX_W);
}

/* Whether it has REX2 before an opcode that does not allow it. */
bool apx_is_undefined(const struct encoding *encoding);
