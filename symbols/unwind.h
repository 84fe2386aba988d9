/* Walks a stack with no need for frame pointers, fast enough for samples. It touches no process:
 * all that it knows comes through `struct unwind_target`, so it can work on a copy of the stack. */
#pragma once

#include "arch/frame.h"
#include "base/array.h"
#include "symbols/image.h"

#define UNWIND_MAX_FRAMES (1U << 20)

struct unwind_code {
    struct image *image; /* NULL for anonymous code. */
    target_addr bias;
};

struct unwind_target {
    void *context;
    memory_reader *read;
    /* False if `address` is in none of the executable mappings that are known. */
    bool (*find_code)(void *context, target_addr address, struct unwind_code *out);
    /* Called when a frame's PC is in none, in case the code has been mapped since. */
    void (*refresh_code)(void *context);
    /* The mappings are up to date, so a thread that stands in none has called a wild pointer. */
    bool knows_all_code;
};

struct unwind_frame {
    target_addr pc;
    /* The canonical frame address: the caller's stack pointer before the call. 0 in the last frame.
     */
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

/* Replaces `frames`, innermost first; there is at least one. False if the stack ends before the
 * thread's root. */
bool unwind(struct unwinder *unwinder, const struct unwind_target *target,
            struct frame_registers *registers, unwind_frames *frames);

enum unwind_outcome {
    UNWIND_FAILED,
    UNWIND_ROOT, /* No function called it: it starts a thread, a fiber or a signal handler. */
    UNWIND_CALLER,
};

/* One step of a walk, from a frame whose PC is a return address. `refresh_code` is not used. */
enum unwind_outcome unwind_step(struct unwinder *unwinder, const struct unwind_target *target,
                                struct frame_registers *registers);

/* An address inside the instruction that the frame is running. */
static inline target_addr unwind_frame_address(const struct unwind_frame *frame)
{
    return frame->interrupted ? frame->pc : frame->pc - 1;
}
