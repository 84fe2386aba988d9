/* The numbers of the registers, and of the opcodes that several files look for or emit. */
#pragma once

#include "arch/planner/instruction.h"

enum machine_register {
    REGISTER_RAX = 0,
    REGISTER_RCX = 1,
    REGISTER_RDX = 2,
    REGISTER_RSP = REGISTER_SP,
    REGISTER_RBP = REGISTER_FP,
    REGISTER_RSI = 6,
    REGISTER_RDI = 7,
    REGISTER_R8 = 8,
    REGISTER_R9 = 9,
    REGISTER_RIP = REGISTER_PC,
};

#define JUMP_SIZE 5
#define SHORT_JUMP_SIZE 2
#define BRANCH_SIZE 6

enum {
    OPCODE_ESCAPE = 0x0f,
    OPCODE_PUSH = 0x50, /* Plus the register. */
    OPCODE_POP = 0x58,  /* Likewise. */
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
    GROUP_5_CALL = 2,
    GROUP_5_JUMP = 4,
    GROUP_5_PUSH = 6,
};

#define PREFIX_REX 0x40
#define PREFIX_GS 0x65
#define PREFIX_LOCK 0xf0
#define PREFIX_BND 0xf2
#define PREFIX_NOTRACK 0x3e
#define MODRM_RIP_RELATIVE 5
#define MODRM_SIB 4
#define SIB_RSP 0x24
#define SIB_ABSOLUTE 0x25
#define CONDITION_NOT_ZERO 5
#define CONDITION_BELOW_OR_EQUAL 6
