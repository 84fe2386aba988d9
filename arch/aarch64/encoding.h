/* The fields of an instruction, which is always one little-endian word, and the kinds of
 * instruction that more than the decoder must know. */
#pragma once

#include <string.h>

#include "arch/planner/instruction.h"

#define WORD_SIZE 4U
#define ADRP_PAGE_SHIFT 12

enum {
    X0,
    X1,
    X2,
    X3,
    X7 = 7,
    X8,
    X9,
    X15 = 15,
    X16,
    X17,
    X28 = 28,
    X29,
    X30,
    SP,
    ZR = SP, /* The instruction decides which of the two this number means. */
};

static inline uint32_t word_at(const void *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* `count` bits, of which `lowest` is the lowest. */
static inline uint32_t field(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static inline int64_t signed_field(uint32_t word, unsigned lowest, unsigned count)
{
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

static inline uint32_t with_field(uint32_t word, unsigned lowest, unsigned count, uint64_t value)
{
    uint32_t mask = ((1U << count) - 1) << lowest;
    return (word & ~mask) | ((uint32_t)value << lowest & mask);
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
    return (word & mask) == pattern;
}

/* The registers, by the manual's names for their fields. Rd is also Rt. */
#define RD(word) field(word, 0, 5)
#define RN(word) field(word, 5, 5)
#define RT2(word) field(word, 10, 5)
#define RM(word) field(word, 16, 5)

#define IS_B(word) matches(word, 0xfc000000, 0x14000000)
#define IS_BL(word) matches(word, 0xfc000000, 0x94000000)
#define IS_BLR(word) matches(word, 0xfeff0000, 0xd63f0000) /* Also those that authenticate. */
#define IS_B_COND(word) matches(word, 0xff000000, 0x54000000)
#define IS_CBZ(word) matches(word, 0x7e000000, 0x34000000) /* Or cbnz. */
#define IS_TBZ(word) matches(word, 0x7e000000, 0x36000000) /* Or tbnz. */
#define IS_ADR(word) matches(word, 0x9f000000, 0x10000000)
#define IS_ADRP(word) matches(word, 0x9f000000, 0x90000000)
#define IS_ADD_LOW_BITS(word) matches(word, 0xffc00000, 0x91000000)  /* add x, x, #imm12 */
#define IS_OFFSET_ACCESS(word) matches(word, 0x3b000000, 0x39000000) /* [x, #imm12] */
#define IS_LOAD_WORD(word) matches(word, 0xffc00000, 0xf9400000)     /* ldr x, [x, #imm12] */
#define IS_LOAD_LITERAL(word) matches(word, 0x3b000000, 0x18000000)
#define IS_EXCLUSIVE(word)                                                                         \
    (matches(word, 0x3f800000, 0x08000000) && (word & 0x80200000) != 0x200000)
#define IS_LOAD_EXCLUSIVE(word) (IS_EXCLUSIVE(word) && field(word, 22, 1))

#define WORD_BTI_C 0xd503245fU
#define WORD_NOP 0xd503201fU
#define WORD_SVC 0xd4000001U
#define WORD_BRK 0xd4200000U
#define WORD_CLREX 0xd5033f5fU
#define WORD_XPACLRI 0xd50320ffU

/* In bytes for adr, and in pages for adrp. */
static inline int64_t adr_distance(uint32_t word)
{
    return signed_field(word, 5, 19) * 4 + field(word, 29, 2);
}

static inline uint32_t with_adr_distance(uint32_t word, uint64_t distance)
{
    return with_field(with_field(word, 29, 2, distance), 5, 19, distance >> 2);
}

static inline link_addr adrp_page(uint32_t word, link_addr address)
{
    return ((address >> ADRP_PAGE_SHIFT) + (link_addr)adr_distance(word)) << ADRP_PAGE_SHIFT;
}

/* Of b or bl. */
static inline link_addr jump_target(uint32_t word, link_addr address)
{
    return address + (link_addr)signed_field(word, 0, 26) * WORD_SIZE;
}

/* What the word says by itself, with no look at its neighbours. False if it is no instruction. */
bool decode_word(const uint8_t *bytes, link_addr address, struct instruction *out);
