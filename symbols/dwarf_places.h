/* What DWARF says of where a parameter is. Compilers describe the variable and not the argument, so
 * this is evidence, which symbols/parameters.c weighs. */
#pragma once

#include <elfutils/libdw.h>

#include "arch/convention.h"

struct place_evidence {
    /* At the function's first instruction: in registers that hold arguments, among the arguments on
     * the stack, or constant. */
    struct place at_entry;
    /* A bit for each DWARF register that its location at the entry is computed from. */
    uint64_t entry_registers;
    /* A bit for each eight bytes of it that are anywhere at any time, and not constant. */
    uint64_t located_words;
    /* It has one place in the function's frame for good, as without optimization. */
    bool lives_in_frame;
    bool is_ever_in_register;
};

/* `size` is that of the parameter's type. */
struct place_evidence dwarf_places_of(Dwarf_Die *function, Dwarf_Die *parameter, link_addr entry,
                                      uint64_t size);
