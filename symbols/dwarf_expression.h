/* Computes the DWARF expressions in which libdw says where a frame's caller has its registers.
 * libdw decodes them, but has no public function that evaluates one. */
#pragma once

#include <elfutils/libdw.h>

#include "arch/frame.h"

/* What an expression may refer to. */
struct dwarf_operands {
    const struct frame_registers *registers;
    target_addr cfa;
    memory_reader *read;
    void *context;
};

/* The number that the operations leave on top of their stack. False if they need a register or
 * memory that is not known, or an operation that unwind tables do not use, such as a branch. */
bool dwarf_expression_value(const Dwarf_Op *operations, size_t count,
                            const struct dwarf_operands *operands, uint64_t *out);

/* The same for a location: the word that is held there, in memory or in a register. */
bool dwarf_expression_content(const Dwarf_Op *operations, size_t count,
                              const struct dwarf_operands *operands, uint64_t *out);
