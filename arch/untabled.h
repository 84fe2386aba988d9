/* Unwinding through code that has neither unwind tables nor symbols, such as a stripped musl. With
 * no function start to read a prologue from, the code is followed forwards from the PC, along every
 * branch, and the changes to the stack pointer are added up until a return. */
#pragma once

#include "arch/frame.h"

struct untabled_reader;

struct untabled_reader *untabled_reader_new(void);
void untabled_reader_free(struct untabled_reader *reader);

/* Machine code, and a place in it. */
struct code_position {
    const uint8_t *bytes;
    size_t size, offset;
};

/* Where a frame keeps its return address, and its caller's frame pointer, or 0 for that. */
struct frame_slots {
    target_addr return_address, frame_pointer;
};

/* These two go through the returns that can be reached. `frame_pointer` is 0 if it is unknown. A
 * call that never returns leads on into other code, so the caller must check each result. Those
 * that lie behind the fewest calls come first. */
void untabled_start(struct untabled_reader *reader, struct code_position pc, target_addr sp,
                    target_addr frame_pointer);
bool untabled_next_return(struct untabled_reader *reader, struct frame_slots *out);

/* Whether the code runs straight into an instruction that halts, as at the root of a thread. */
bool untabled_halts(struct untabled_reader *reader, struct code_position pc);

/* Whether the PC can be reached from the first byte without leaving the code. True if in doubt. */
bool untabled_reaches(struct untabled_reader *reader, struct code_position pc);

/* Whether the PC is in the code that a signal handler returns to. */
bool untabled_returns_from_signal(struct code_position pc);

/* For a frame in that code: the registers that the signal interrupted, as DWARF numbers them. */
bool untabled_interrupted_registers(target_addr sp, memory_reader *read, void *context,
                                    uint64_t out[DWARF_REGISTER_COUNT]);
