/* Unwinding through code that has no unwind tables, such as musl, assembly, Go and JIT code. It
 * goes by what the machine's calling convention and compilers do with the stack.
 *
 * Each untabled_step_ function turns a frame's registers into its caller's. If it cannot, it
 * returns false and leaves the PC and the stack pointer as they were. */
#pragma once

#include "arch/frame.h"

/* Machine code, and a place in it. */
struct code_position {
    const uint8_t *bytes;
    size_t size, offset;
};

/* The process whose stack is unwound. */
struct untabled_target {
    void *context;
    memory_reader *read;
    /* The unpatched code around `pc`. Empty if it comes from no file. */
    struct code_position (*code_at)(void *context, target_addr pc);
    /* Whether a call ends just before `address`. This is how a guess is checked. */
    bool (*follows_call)(void *context, target_addr address);
};

/* Holds a decoder and scratch memory. */
struct untabled_reader;

struct untabled_reader *untabled_reader_new(void);
void untabled_reader_free(struct untabled_reader *reader);

/* Whether these bytes can be the end of a call, so that what follows is a return address. */
bool untabled_ends_in_call(const uint8_t code[MAX_CALL_SIZE]);

/* By the frame pointer, if that is at least `lowest`. With `check`, only to a PC that follows a
 * call. */
bool untabled_step_by_frame_pointer(const struct untabled_target *target,
                                    struct frame_registers *frame, target_addr lowest, bool check);

/* By the frame size that Go's function table gives for the PC. `check` is as above. */
bool untabled_step_in_go(const struct untabled_target *target, struct frame_registers *frame,
                         uint64_t frame_size, bool check);

/* After the step out of the function that preempts a goroutine: takes back what Go's signal handler
 * has done to make that look like a call. */
void untabled_undo_go_preemption(const struct untabled_target *target,
                                 struct frame_registers *frame);

/* By following the code from the PC to a return. This needs no symbols. */
bool untabled_step_by_epilogue(struct untabled_reader *reader, const struct untabled_target *target,
                               struct frame_registers *frame);

/* By reading the `size` bytes of `code` that lie between the function's start and the PC. */
bool untabled_step_by_prologue(struct untabled_reader *reader, const struct untabled_target *target,
                               struct frame_registers *frame, const uint8_t *code, size_t size);

/* For an interrupted function that has made no frame, or for a PLT entry. */
bool untabled_step_from_leaf(const struct untabled_target *target, struct frame_registers *frame,
                             bool in_plt);

/* If the PC is in the code that a signal handler returns to: to the frame that was interrupted. */
bool untabled_step_from_signal(const struct untabled_target *target, struct frame_registers *frame);

/* Whether the code runs straight into an instruction that halts, as at the root of a thread. */
bool untabled_halts(struct untabled_reader *reader, struct code_position pc);

/* Whether the PC can be reached from the first byte without leaving the code. True if in doubt. */
bool untabled_reaches(struct untabled_reader *reader, struct code_position pc);

/* Whether a call that returns to `pc` was made by a thread's root, where the frame pointer may not
 * show that. */
bool untabled_ends_thread(struct code_position pc);

/* Whether the code ahead shows that the function has a frame at the PC: it comes to a call, or
 * gives stack back, before it takes any or leaves. `pc` spans the function. False if in doubt. */
bool untabled_shows_frame(struct code_position pc);
