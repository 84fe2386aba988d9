/* The registers of one stack frame, as an unwinder follows them from callee to caller. */
#pragma once

#include "arch/registers.h"

/* By DWARF number. */
struct frame_registers {
    uint64_t values[DWARF_REGISTER_COUNT];
    uint64_t known; /* A bit for each. */
};

#define FRAME_ALL_KNOWN ((UINT64_C(1) << DWARF_REGISTER_COUNT) - 1)

/* Those of a stopped thread's innermost frame. */
struct frame_registers frame_registers_of(const struct registers *registers);

static inline bool frame_knows(const struct frame_registers *frame, uint64_t number)
{
    return number < DWARF_REGISTER_COUNT && frame->known >> number & 1;
}

static inline void frame_set(struct frame_registers *frame, unsigned number, uint64_t value)
{
    frame->values[number] = value;
    frame->known |= UINT64_C(1) << number;
}

/* A frame of which only these two registers are known. */
static inline struct frame_registers frame_registers_at(target_addr pc, target_addr sp)
{
    struct frame_registers frame = {0};
    frame_set(&frame, DWARF_PC, pc);
    frame_set(&frame, DWARF_STACK_POINTER, sp);
    return frame;
}

static inline target_addr frame_pc(const struct frame_registers *frame)
{
    return frame->values[DWARF_PC];
}

static inline target_addr frame_sp(const struct frame_registers *frame)
{
    return frame->values[DWARF_STACK_POINTER];
}
