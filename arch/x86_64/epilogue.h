/* Finds a return address by following the code forwards from the PC, along every branch, and adding
 * up the changes to the stack pointer until a return. */
#pragma once

#include "arch/planner/backend/decode.h"
#include "arch/untabled.h"
#include "base/array.h"

/* One way through the code. A register whose value is unknown is 0. */
struct path {
    size_t offset;
    target_addr sp, frame_pointer, pointer_slot;
    unsigned calls;
};

/* Changes the path's registers as the instruction does, which runs on and is no call. */
void epilogue_apply(struct path *path, const struct instruction *instruction);

struct untabled_reader {
    struct decoder *decoder;
    struct code_position code;
    target_addr first_sp;
    ARRAY(struct path) paths;
    ARRAY(size_t) targets; /* Of the branches that were taken. */
    unsigned instructions;
    bool is_partial; /* Some way could not be followed. */
};

/* Where a frame keeps its return address, and its caller's frame pointer, or 0 for that. */
struct frame_slots {
    target_addr return_address, frame_pointer;
};

/* These two go through the returns that can be reached. `frame_pointer` is 0 if it is unknown. A
 * call that never returns leads on into other code, so the caller must check each result. Those
 * that lie behind the fewest calls come first. */
void epilogue_start(struct untabled_reader *reader, struct code_position pc, target_addr sp,
                    target_addr frame_pointer);
bool epilogue_next_return(struct untabled_reader *reader, struct frame_slots *out);
