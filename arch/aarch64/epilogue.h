/* Finds a return address by running the code forwards from the PC, along every branch, with only
 * the stack pointer, the frame pointer and the link register. */
#pragma once

#include "arch/planner/backend/stack_use.h"
#include "arch/untabled.h"

/* A register that the path has stored, and so may load again. */
struct stored_word {
    target_addr place, value;
};

/* One way through the code. A register whose value is unknown is 0. */
struct path {
    size_t offset;
    struct stack_pointers pointers;
    target_addr link;
    struct stored_word stored_link, stored_pointer;
};

/* Where the instruction loads or stores the register, or 0. */
target_addr epilogue_slot_of(const struct instruction *access, struct stack_pointers pointers,
                             unsigned number);

struct untabled_reader {
    struct code_position code;
    ARRAY(struct path) paths;
    ARRAY(size_t) targets; /* Of the branches that were taken. */
    unsigned instructions;
    bool is_partial; /* Some way could not be followed. */
};

/* These two go through the returns that can be reached. A call that never returns leads on into
 * other code, so the caller must check each result. `target` may be NULL. */
void epilogue_start(struct untabled_reader *reader, struct code_position pc, struct path first);
bool epilogue_next_return(struct untabled_reader *reader, const struct untabled_target *target,
                          struct path *out);
