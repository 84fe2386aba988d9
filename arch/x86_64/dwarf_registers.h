/* The numbers that DWARF gives to the registers in which values are passed. */
#pragma once

enum {
    DWARF_RAX,
    DWARF_RDX,
    DWARF_RCX,
    DWARF_RSI = 4,
    DWARF_RDI,
    DWARF_R8 = 8,
    DWARF_R9,
    DWARF_XMM0 = 17,
    DWARF_ST0 = 33,
};

#define FLOAT_ARGUMENT_REGISTERS 8
