/* Code with which a thread finishes a system call by itself. It makes the calls that are left,
 * adds up their results, restores the argument registers and jumps back to the program.
 * So the program sees one whole call even if the launcher has detached or died meanwhile. */
#pragma once

#include "arch/remote_call.h"

/* What is left of a call. */
struct remainder {
    struct remote_call call;

    /* If `call` moves its whole buffer, it is made again for each of these iovecs. Only for a call
     * whose second and third arguments are a buffer and its size. */
    target_addr buffers;
    size_t buffer_count;
    uint64_t last_flags; /* Its fourth argument for the last of them. */

    /* Unless this is 0, the results are added to the 32-bit count here, and not to the result that
     * the program gets. */
    target_addr counter;
    uint32_t counted; /* What it holds now. */
};

/* All that the code reads. It goes on the thread's stack, at a multiple of this. */
#define CONTINUATION_FRAME_ALIGNMENT 16
struct continuation_frame {
    uint64_t words[CONTINUATION_FRAME_WORDS];
};

extern const uint8_t continuation_code[CONTINUATION_CODE_SIZE];

/* Whether the code can go back to a program that has these registers. */
bool continuation_can_return(const struct registers *program, memory_reader *read, void *context);

/* The frame, to go at `address`, for a thread that returns to `program`. `done` is the count so
 * far. */
struct continuation_frame continuation_frame_build(const struct registers *program, uint64_t done,
                                                   const struct remainder *remainder,
                                                   target_addr address);

/* Sends registers that are set to make the remainder's call into the code. */
void continuation_enter(struct registers *registers, target_addr code, target_addr frame);

/* For a thread that is about to make that call, is in it or has just made it: the program's PC and
 * stack pointer. */
void continuation_frame_origin(const struct continuation_frame *frame, target_addr *pc,
                               target_addr *sp);
