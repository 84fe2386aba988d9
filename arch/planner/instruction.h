/* One decoded instruction: what the planner needs to follow it, trace its registers and move it. */
#pragma once

#include "arch/machine.h"
#include "base/types.h"

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_INDIRECT_CALL,
    FLOW_BRANCH, /* Conditional. */
    /* Those below do not run on. */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_RETURN,
    FLOW_STOP,
};

enum operation {
    OPERATION_OTHER,
    OPERATION_FILLER,     /* What padding is made of: nops and breakpoints. */
    OPERATION_END_BRANCH, /* Marks where an indirect branch may land, as endbr64 does. */
    OPERATION_MOVE,       /* 64 bits, from the source register or from memory. */
    OPERATION_ADDRESS,    /* Computes an address, and does not access it. */
    OPERATION_CONSTANT,   /* Moves or pushes a constant, which may be an address. */
    OPERATION_ADD,        /* 64 bits, of a register or from memory. */
    OPERATION_ADJUST,     /* 64 bits: sub, or add or and with a constant. */
    OPERATION_COMPARE,    /* 64 bits: a register with memory. */
    OPERATION_POP,
    OPERATION_PUSH,        /* Of the source register. */
    OPERATION_PUSH_PAIR,   /* Of another register, and then of the source. */
    OPERATION_COPY_STRING, /* Copies memory to memory. */
};

/* Beside the numbers of the general registers. */
enum {
    REGISTER_PC = REGISTER_COUNT,
    REGISTER_NONE,
};

/* What all instructions have in common that differ only in a displacement or a constant. */
struct form {
    uint8_t length;      /* 0 if it cannot be decoded. */
    uint8_t flow;        /* enum flow */
    uint8_t operation;   /* enum operation */
    uint8_t base, index; /* Of the memory operand. */
    uint8_t source;      /* The register that is moved or jumped through. */
    bool has_memory;
    bool is_relative; /* Its operand or target is relative to the PC. */
    bool fixed;       /* It works only at its own address. */
    bool uses_ring_register;
    bool is_narrow;    /* It works on at most four bytes. */
    bool segmented;    /* Its memory operand has a segment or an address-size prefix. */
    bool signs_return; /* An OPERATION_END_BRANCH that a call must not skip. */
    MACHINE_FORM_FIELDS
    uint32_t reads, writes; /* A bit for each general register. */
};

struct instruction {
    struct form form;
    link_addr address, end;
    const uint8_t *bytes;
    /* A direct branch's target, the address of a PC-relative operand, any other memory operand's
     * displacement, or for OPERATION_CONSTANT, the constant. */
    link_addr target;
};

static inline bool flow_is_call(enum flow flow)
{
    return flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL;
}

static inline bool flow_is_direct_jump(enum flow flow)
{
    return flow == FLOW_BRANCH || flow == FLOW_JUMP;
}

static inline bool flow_runs_on(enum flow flow)
{
    return flow < FLOW_JUMP;
}

static inline bool form_writes(const struct form *form, unsigned machine_register)
{
    return machine_register < REGISTER_COUNT && form->writes >> machine_register & 1;
}
