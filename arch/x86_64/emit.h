/* The instructions that stubs and patches are made of. Each asm_ function encodes one, with its
 * operands in Intel's order, so that `emit(code, asm_load(QWORD, REGISTER_RCX, at_stack(8)))` reads
 * as `mov rcx, [rsp + 8]`. Unless a function says otherwise, it takes only the first eight
 * registers. A distance counts from the end of its instruction. */
#pragma once

#include "arch/planner/backend/assembler.h"
#include "arch/x86_64/apx.h"
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/opcodes.h"

/* Nearly all operands are constants, so an inlined call leaves little more than its bytes. */
#define ENCODER static inline __attribute__((always_inline))

#define ENCODED(...) ((struct encoded){{__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

enum width {
    DWORD,
    QWORD
};

/* [base + offset]. The base may be REGISTER_RIP or REGISTER_NONE. */
struct memory_operand {
    uint8_t base;
    int32_t offset;
    bool through_gs;
};

ENCODER struct memory_operand at_register(unsigned base, int32_t offset)
{
    return (struct memory_operand){(uint8_t)base, offset, false};
}

ENCODER struct memory_operand at_stack(int32_t offset)
{
    return at_register(REGISTER_RSP, offset);
}

ENCODER struct memory_operand at_gs(unsigned base, int32_t offset)
{
    return (struct memory_operand){(uint8_t)base, offset, true};
}

ENCODER void emit(byte_array *code, struct encoded instruction)
{
    array_reserve(code, sizeof instruction.bytes);
    memcpy(code->items + code->count, instruction.bytes, sizeof instruction.bytes);
    code->count += instruction.size;
}

/* Fills bytes that nothing should run. */
static inline void emit_breakpoints(byte_array *code, size_t count)
{
    memset(array_extend(code, count), OPCODE_BREAKPOINT, count);
}

/* Aims the short branch that ends at `end` at what is emitted next. */
static inline void land_short_branch(byte_array *code, size_t end)
{
    code->items[end - 1] = (uint8_t)(code->count - end);
}

ENCODER struct encoded with_byte(struct encoded start, unsigned byte)
{
    start.bytes[start.size++] = (uint8_t)byte;
    return start;
}

ENCODER struct encoded with_dword(struct encoded start, uint32_t value)
{
    memcpy(start.bytes + start.size, &value, sizeof value);
    start.size += sizeof value;
    return start;
}

/* Adds ModRM and what follows it. `reg` is a register, or the extension of the opcode. */
ENCODER struct encoded with_memory(struct encoded start, unsigned reg, struct memory_operand memory)
{
    if (memory.base == REGISTER_RIP)
        return with_dword(with_byte(start, reg << 3 | MODRM_RIP_RELATIVE), (uint32_t)memory.offset);
    if (memory.base == REGISTER_NONE)
        return with_dword(with_byte(with_byte(start, reg << 3 | MODRM_SIB), SIB_ABSOLUTE),
                          (uint32_t)memory.offset);
    bool has_offset = memory.offset || memory.base == REGISTER_RBP;
    unsigned mod = !has_offset ? 0 : memory.offset == (int8_t)memory.offset ? 1 : 2;
    start = with_byte(start, mod << 6 | reg << 3 | memory.base);
    if (memory.base == REGISTER_RSP)
        start = with_byte(start, SIB_RSP);
    return mod == 0   ? start
           : mod == 1 ? with_byte(start, (uint8_t)memory.offset)
                      : with_dword(start, (uint32_t)memory.offset);
}

/* An instruction with a memory operand. An opcode of two bytes is given with its escape on top. */
ENCODER struct encoded encode_access(enum width width, unsigned opcode, unsigned reg,
                                     struct memory_operand memory)
{
    struct encoded start = {0};
    if (memory.through_gs)
        start = with_byte(start, PREFIX_GS);
    if (width == QWORD)
        start = with_byte(start, PREFIX_REX | REX_W);
    if (opcode > UINT8_MAX)
        start = with_byte(start, opcode >> 8);
    return with_memory(with_byte(start, opcode), reg, memory);
}

ENCODER struct encoded asm_load(enum width width, unsigned to, struct memory_operand from)
{
    return encode_access(width, OPCODE_LOAD, to, from);
}

ENCODER struct encoded asm_store(enum width width, struct memory_operand to, unsigned from)
{
    return encode_access(width, OPCODE_STORE, from, to);
}

/* These two move 64 bits from any of the first sixteen registers. */
ENCODER struct encoded asm_store_any(struct memory_operand to, unsigned from)
{
    struct encoded store = asm_store(QWORD, to, from % 8);
    store.bytes[to.through_gs] |= from & 8 ? REX_R : 0;
    return store;
}

ENCODER struct encoded asm_move_any(unsigned to, unsigned from)
{
    return ENCODED(PREFIX_REX | REX_W | (from & 8 ? REX_R : 0), OPCODE_STORE,
                   (uint8_t)(0xc0 | from % 8 << 3 | to));
}

/* movlps for half 0, and movhps for half 1. */
ENCODER struct encoded asm_store_vector_half(struct memory_operand to, unsigned from, unsigned half)
{
    return encode_access(DWORD, OPCODE_ESCAPE << 8 | (half ? 0x17 : 0x13), from, to);
}

/* 64 bits. */
ENCODER struct encoded asm_compare_constant(unsigned left, uint32_t right)
{
    return with_dword(ENCODED(PREFIX_REX | REX_W, 0x81, (uint8_t)(0xf8 + left)), right);
}

/* With zero extension. */
ENCODER struct encoded asm_load_byte(unsigned to, struct memory_operand from)
{
    return encode_access(DWORD, OPCODE_ESCAPE << 8 | 0xb6, to, from);
}

/* 32 bits. The constant ends the instruction. */
ENCODER struct encoded asm_store_constant(struct memory_operand to, uint32_t value)
{
    return with_dword(encode_access(DWORD, 0xc7, 0, to), value);
}

ENCODER struct encoded asm_load_constant(unsigned to, uint32_t value)
{
    return with_dword(ENCODED((uint8_t)(0xb8 + to)), value);
}

ENCODER struct encoded asm_lea(enum width width, unsigned to, struct memory_operand address)
{
    return encode_access(width, 0x8d, to, address);
}

/* Pushes and pops move 64 bits with no prefix. */
ENCODER struct encoded asm_push(struct memory_operand from)
{
    return encode_access(DWORD, OPCODE_GROUP_5, GROUP_5_PUSH, from);
}

ENCODER struct encoded asm_pop(struct memory_operand to)
{
    return encode_access(DWORD, 0x8f, 0, to);
}

/* The value is sign-extended. */
ENCODER struct encoded asm_push_byte(int8_t value)
{
    return ENCODED(OPCODE_PUSH_BYTE, (uint8_t)value);
}

/* Any of the 32 registers. */
ENCODER struct encoded asm_push_register(unsigned from)
{
    uint8_t fourth_bit = from & 8 ? REX_B : 0, opcode = (uint8_t)(OPCODE_PUSH + from % 8);
    if (from >= LEGACY_REGISTER_COUNT)
        return ENCODED(ESCAPE_REX2, REX_B << 4 | fourth_bit, opcode);
    return fourth_bit ? ENCODED(PREFIX_REX | fourth_bit, opcode) : ENCODED(opcode);
}

ENCODER struct encoded asm_pop_register(unsigned to)
{
    return ENCODED((uint8_t)(OPCODE_POP + to));
}

ENCODER struct encoded asm_prefetchw(struct memory_operand address)
{
    return encode_access(DWORD, OPCODE_ESCAPE << 8 | 0x0d, 1, address);
}

/* 64 bits, and not through GS. */
ENCODER struct encoded asm_lock_xadd(struct memory_operand counter, unsigned amount)
{
    return with_memory(ENCODED(PREFIX_LOCK, PREFIX_REX | REX_W, OPCODE_ESCAPE, 0xc1), amount,
                       counter);
}

/* 32 bits. */
ENCODER struct encoded asm_dec(unsigned counter)
{
    return ENCODED(OPCODE_GROUP_5, (uint8_t)(0xc8 + counter));
}

/* Both on 32 bits. */
ENCODER struct encoded asm_cmp_constant(unsigned left, uint32_t right)
{
    return with_dword(ENCODED(0x81, (uint8_t)(0xf8 + left)), right);
}

ENCODER struct encoded asm_test_constant(unsigned value, uint32_t bits)
{
    return with_dword(ENCODED(0xf7, (uint8_t)(0xc0 + value)), bits);
}

/* 64 bits. */
ENCODER struct encoded asm_inc(struct memory_operand counter)
{
    return encode_access(QWORD, OPCODE_GROUP_5, 0, counter);
}

/* 64 bits. */
ENCODER struct encoded asm_cmp(unsigned left, struct memory_operand right)
{
    return encode_access(QWORD, 0x3b, left, right);
}

/* 64 bits. */
ENCODER struct encoded asm_bts(unsigned value, uint8_t bit)
{
    return ENCODED(PREFIX_REX | REX_W, OPCODE_ESCAPE, 0xba, (uint8_t)(0xe8 + value), bit);
}

/* These four work on 32 bits. The first is `lea to, [base + 8 * index]`. */
ENCODER struct encoded asm_lea_scaled(unsigned to, unsigned base, unsigned index)
{
    return ENCODED(0x8d, (uint8_t)(to << 3 | MODRM_SIB), (uint8_t)(3 << 6 | index << 3 | base));
}

ENCODER struct encoded asm_imul(unsigned value, uint32_t factor)
{
    return with_dword(ENCODED(0x69, (uint8_t)(0xc0 | value << 3 | value)), factor);
}

ENCODER struct encoded asm_shr(unsigned value, uint8_t bits)
{
    return ENCODED(0xc1, (uint8_t)(0xe8 + value), bits);
}

ENCODER struct encoded asm_and(unsigned value, struct memory_operand mask)
{
    return encode_access(DWORD, 0x23, value, mask);
}

ENCODER struct encoded asm_add_al(uint8_t amount)
{
    return ENCODED(0x04, amount);
}

ENCODER struct encoded asm_seto_al(void)
{
    return ENCODED(OPCODE_ESCAPE, 0x90, 0xc0);
}

ENCODER struct encoded asm_lahf(void)
{
    return ENCODED(0x9f);
}

ENCODER struct encoded asm_sahf(void)
{
    return ENCODED(0x9e);
}

ENCODER struct encoded asm_movzx_ecx_ch(void)
{
    return ENCODED(OPCODE_ESCAPE, 0xb6, 0xcd);
}

ENCODER struct encoded asm_rdtsc(void)
{
    return ENCODED(OPCODE_ESCAPE, 0x31);
}

ENCODER struct encoded asm_syscall(void)
{
    return ENCODED(OPCODE_ESCAPE, 0x05);
}

ENCODER struct encoded asm_int3(void)
{
    return ENCODED(OPCODE_BREAKPOINT);
}

ENCODER struct encoded asm_call(int32_t distance)
{
    return with_dword(ENCODED(OPCODE_CALL), (uint32_t)distance);
}

ENCODER struct encoded asm_ret(void)
{
    return ENCODED(0xc3);
}

/* jmp if the condition is ALWAYS, and otherwise jcc. */
ENCODER struct encoded asm_jump(int condition, int32_t distance)
{
    return with_dword(condition == ALWAYS
                          ? ENCODED(OPCODE_JUMP)
                          : ENCODED(OPCODE_ESCAPE, (uint8_t)(OPCODE_BRANCH | condition)),
                      (uint32_t)distance);
}

ENCODER struct encoded asm_short_jump(int condition, int8_t distance)
{
    return ENCODED(
        (uint8_t)(condition == ALWAYS ? OPCODE_SHORT_JUMP : OPCODE_SHORT_BRANCH | condition),
        (uint8_t)distance);
}

ENCODER struct encoded asm_jrcxz(int8_t distance)
{
    return ENCODED(0xe3, (uint8_t)distance);
}

/* Whether `size` bytes of code start with this instruction. */
ENCODER bool code_starts_with(const uint8_t *code, size_t size, struct encoded instruction)
{
    return size >= instruction.size && memcmp(code, instruction.bytes, instruction.size) == 0;
}
