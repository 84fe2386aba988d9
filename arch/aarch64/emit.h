/* The instructions that stubs are made of. Each function gives one, with its operands in the order
 * of assembly. They work on whole registers, unless a width is given. Distances are in bytes. */
#pragma once

#include "arch/aarch64/encoding.h"
#include "base/array.h"

#define ENCODER static inline uint32_t

/* The logarithm of an access's size. */
enum width {
    WIDTH_32 = 2,
    WIDTH_64,
    WIDTH_128,
};

enum shift {
    LSL,
    LSR
};

enum condition {
    IF_EQUAL,
    IF_NOT_EQUAL,
    IF_LOWER_OR_SAME = 9,
};

/* What mrs can read. */
enum system_register {
    TPIDR_EL0 = 0x5e82,
    CNTVCT_EL0 = 0x5f02,
};

static inline void emit(byte_array *code, uint32_t word)
{
    array_append(code, &word, sizeof word);
}

static inline void put_word(uint8_t *place, uint32_t word)
{
    memcpy(place, &word, sizeof word);
}

ENCODER operands(unsigned d, unsigned n, unsigned m)
{
    return d | n << 5 | m << 16;
}

ENCODER asm_b(int64_t distance)
{
    return with_field(0x14000000, 0, 26, (uint64_t)distance / WORD_SIZE);
}

ENCODER asm_bl(int64_t distance)
{
    return asm_b(distance) | 1U << 31;
}

/* The same branch, of any kind that has its distance in it, with another distance. */
ENCODER with_distance(uint32_t branch, int64_t distance)
{
    bool is_long = IS_B(branch) || IS_BL(branch);
    return with_field(branch, is_long ? 0 : 5,
                      is_long          ? 26
                      : IS_TBZ(branch) ? 14
                                       : 19,
                      (uint64_t)distance / WORD_SIZE);
}

/* These have no distance yet. */
ENCODER asm_b_cond(enum condition condition)
{
    return 0x54000000 | condition;
}

ENCODER asm_cbz(unsigned tested)
{
    return 0xb4000000 | tested;
}

ENCODER asm_cbnz(unsigned tested)
{
    return 0xb5000000 | tested;
}

ENCODER asm_branch_if_negative(unsigned tested)
{
    return 0xb7f80000 | tested; /* tbnz #63 */
}

ENCODER asm_ret(unsigned target)
{
    return 0xd65f0000 | operands(0, target, 0);
}

ENCODER asm_adr(unsigned to, int64_t distance)
{
    return with_adr_distance(0x10000000 | to, (uint64_t)distance);
}

ENCODER asm_adrp(unsigned to, int64_t pages)
{
    return asm_adr(to, pages) | 1U << 31;
}

/* Adds or subtracts less than 4096. Either register may be sp. */
ENCODER asm_add_constant(unsigned to, unsigned from, int32_t amount)
{
    return (amount < 0 ? 0xd1000000 | (uint32_t)-amount << 10
                       : 0x91000000 | (uint32_t)amount << 10) |
           operands(to, from, 0);
}

ENCODER shifted(uint32_t opcode, unsigned to, unsigned left, unsigned right, enum shift shift,
                unsigned bits)
{
    return opcode | (uint32_t)shift << 22 | bits << 10 | operands(to, left, right);
}

ENCODER asm_add(unsigned to, unsigned left, unsigned right, enum shift shift, unsigned bits)
{
    return shifted(0x8b000000, to, left, right, shift, bits);
}

ENCODER asm_sub(unsigned to, unsigned left, unsigned right)
{
    return shifted(0xcb000000, to, left, right, LSL, 0);
}

ENCODER asm_orr(unsigned to, unsigned left, unsigned right, enum shift shift, unsigned bits)
{
    return shifted(0xaa000000, to, left, right, shift, bits);
}

ENCODER asm_eor(unsigned to, unsigned left, unsigned right, enum shift shift, unsigned bits)
{
    return shifted(0xca000000, to, left, right, shift, bits);
}

ENCODER asm_eon(unsigned to, unsigned left, unsigned right)
{
    return shifted(0xca200000, to, left, right, LSL, 0);
}

ENCODER asm_lsl(unsigned to, unsigned from, unsigned bits)
{
    return asm_orr(to, ZR, from, LSL, bits);
}

ENCODER asm_mov(unsigned to, unsigned from)
{
    return asm_lsl(to, from, 0);
}

ENCODER asm_cmp_32(unsigned left, unsigned right)
{
    return shifted(0x6b000000, ZR, left, right, LSL, 0);
}

ENCODER asm_tst_32(unsigned left, unsigned right)
{
    return shifted(0x6a000000, ZR, left, right, LSL, 0);
}

ENCODER asm_ubfx(unsigned to, unsigned from, unsigned lowest, unsigned count)
{
    return 0xd3400000 | lowest << 16 | (lowest + count - 1) << 10 | operands(to, from, 0);
}

/* These take the quarter of `value` with this number. */
ENCODER asm_movz(unsigned to, uint64_t value, unsigned quarter)
{
    return with_field(0xd2800000 | quarter << 21 | to, 5, 16, value >> 16 * quarter);
}

ENCODER asm_movk(unsigned to, uint64_t value, unsigned quarter)
{
    return asm_movz(to, value, quarter) | 1U << 29;
}

ENCODER asm_all_ones(unsigned to)
{
    return 0x92800000 | to; /* movn #0 */
}

/* Always two instructions, so that the value can be changed later. */
static inline void emit_constant(byte_array *code, unsigned to, uint32_t value)
{
    emit(code, asm_movz(to, value, 0));
    emit(code, asm_movk(to, value, 1));
}

ENCODER asm_mrs(unsigned to, enum system_register from)
{
    return 0xd5300000 | (uint32_t)from << 5 | to;
}

/* The offset is a multiple of the size, and not negative. */
ENCODER asm_str(enum width width, unsigned from, unsigned base, uint32_t offset)
{
    return 0x39000000 | (uint32_t)width << 30 | offset >> width << 10 | operands(from, base, 0);
}

ENCODER asm_ldr(enum width width, unsigned to, unsigned base, uint32_t offset)
{
    return asm_str(width, to, base, offset) | 1U << 22;
}

ENCODER asm_ldrb_indexed(unsigned to, unsigned base, unsigned index)
{
    return 0x38606800 | operands(to, base, index);
}

ENCODER asm_prefetch_for_store(unsigned base, uint32_t offset)
{
    const unsigned pstl1keep = 0x10;
    return asm_str(WIDTH_64, pstl1keep, base, offset) | 1U << 23;
}

ENCODER asm_ldr_literal(unsigned to, int64_t distance)
{
    return with_field(0x58000000 | to, 5, 19, (uint64_t)distance / WORD_SIZE);
}

/* Copies the low or the high word of a vector register. */
ENCODER asm_umov(unsigned to, unsigned vector, unsigned word)
{
    return 0x4e083c00 | word << 20 | operands(to, vector, 0);
}

enum pair_mode {
    THEN_STEP = 1,
    AT_OFFSET,
    STEP_FIRST,
};

ENCODER asm_stp(unsigned first, unsigned second, unsigned base, int32_t offset, enum pair_mode mode)
{
    return with_field(0xa8000000 | (uint32_t)mode << 23 | second << 10 | operands(first, base, 0),
                      15, 7, (uint64_t)(offset / 8));
}

ENCODER asm_ldp(unsigned first, unsigned second, unsigned base, int32_t offset, enum pair_mode mode)
{
    return asm_stp(first, second, base, offset, mode) | 1U << 22;
}

ENCODER asm_stlr_32(unsigned from, unsigned base)
{
    return 0x889ffc00 | operands(from, base, 0);
}

ENCODER asm_ldaxr(unsigned to, unsigned base)
{
    return 0xc85ffc00 | operands(to, base, 0);
}

ENCODER asm_stlxr(unsigned failed, unsigned from, unsigned base)
{
    return 0xc800fc00 | operands(from, base, failed);
}

/* Emits a branch whose target is yet to come, and returns its offset for land_branch. */
static inline size_t emit_forward(byte_array *code, uint32_t branch)
{
    emit(code, branch);
    return code->count - WORD_SIZE;
}

static inline void aim_branch(byte_array *code, size_t branch, size_t target)
{
    put_word(code->items + branch,
             with_distance(word_at(code->items + branch), (int64_t)(target - branch)));
}

static inline void land_branch(byte_array *code, size_t branch)
{
    aim_branch(code, branch, code->count);
}
