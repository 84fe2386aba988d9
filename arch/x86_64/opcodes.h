/* The few instructions that patches and stubs are made of. */
#pragma once

#include "arch/x86_64/instruction.h"

#define JUMP_SIZE 5
#define SHORT_JUMP_SIZE 2
#define BRANCH_SIZE 6

enum {
    OPCODE_ESCAPE = 0x0f,
    OPCODE_PUSH_BYTE = 0x6a,
    OPCODE_SHORT_BRANCH = 0x70,
    OPCODE_BRANCH = 0x80, /* After the escape. */
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_BREAKPOINT = 0xcc,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_GROUP_5 = 0xff,
};

/* What the reg field of ModRM selects in group 5. */
enum group_5 {
    GROUP_5_JUMP = 4,
    GROUP_5_PUSH = 6,
};

#define PREFIX_BND 0xf2
#define PREFIX_NOTRACK 0x3e
#define MODRM_RIP_RELATIVE 5
#define CONDITION_BELOW_OR_EQUAL 6

/* A condition's opposite differs in the lowest bit. */
static inline uint8_t branch_condition(const struct instruction *branch)
{
    return branch->bytes[branch->form.opcode_at] & 0x0f;
}
