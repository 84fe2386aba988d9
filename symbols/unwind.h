/* Walks a stack with no need for frame pointers. It touches no process: all that it knows comes
 * through `struct unwind_target`. */
#pragma once

#include "base/array.h"
#include "symbols/image.h"

#define UNWIND_MAX_REGISTERS 64
#define UNWIND_MAX_FRAMES (1U << 20)

/* By DWARF number. */
struct unwind_registers {
    uint64_t values[UNWIND_MAX_REGISTERS];
    uint64_t known; /* A bit for each. */
};

struct unwind_code {
    struct image *image; /* NULL for anonymous code. */
    target_addr bias;
};

struct unwind_target {
    void *context;
    bool (*read)(void *context, target_addr address, void *out, size_t size);
    /* False if `address` is not executable. */
    bool (*find_code)(void *context, target_addr address, struct unwind_code *out);
    /* Whether a call ends just before `address`. Checks guesses, where code has no tables. */
    bool (*follows_call)(void *context, target_addr address);
    /* As prologue_read in arch/frame.h. */
    bool (*read_prologue)(void *context, const uint8_t *code, size_t size, uint64_t *frame_size,
                          uint64_t *saved_pointer);
    /* For code with no symbols either, as in arch/untabled.h. `find_return` gives the slots of the
     * return address and of the saved frame pointer, or 0 for that. */
    bool (*find_return)(void *context, target_addr pc, target_addr sp, target_addr frame_pointer,
                        target_addr *slot, target_addr *pointer_slot);
    bool (*halts)(void *context, target_addr pc);
    /* If `pc` is a signal trampoline, replaces `values` with the interrupted registers. */
    bool (*leave_signal_frame)(void *context, target_addr pc, target_addr sp, uint64_t *values);
    unsigned register_count, frame_pointer;
};

struct unwind_frame {
    target_addr pc;
    /* The caller's stack pointer before the call, so the return address lies just below it. 0 in
     * the last frame. */
    target_addr cfa;
    /* `pc` is where the thread or a signal stopped, or a signal trampoline. Otherwise it is a
     * return address. */
    bool interrupted;
    bool signal_frame; /* The frame before this one is a signal handler. */
};

typedef ARRAY(struct unwind_frame) unwind_frames;

struct unwinder;

/* It remembers what it learns of each image, so the images must outlive it. */
struct unwinder *unwinder_create(void);
void unwinder_free(struct unwinder *unwinder);

/* Registers of which only these two are known. */
struct unwind_registers unwind_registers_of(target_addr pc, target_addr sp);

target_addr unwind_registers_pc(const struct unwind_registers *registers);

/* Replaces `frames`, innermost first; there is at least one. False if the stack ends before the
 * thread's root. */
bool unwind(struct unwinder *unwinder, const struct unwind_target *target,
            struct unwind_registers *registers, unwind_frames *frames);

/* An address inside the instruction that the frame is running. */
static inline target_addr unwind_frame_address(const struct unwind_frame *frame)
{
    return frame->interrupted ? frame->pc : frame->pc - 1;
}
