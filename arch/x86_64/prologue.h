/* Guesses the size of a frame from the instructions that made it. */
#pragma once

#include "arch/planner/backend/decode.h"

struct prologue {
    uint64_t frame_size;    /* The bytes between the stack pointer and the return address. */
    uint64_t saved_pointer; /* How far below the return address rbp was saved, or 0. */
};

/* `code` is the `size` bytes between a function's start and its PC. False if the function sets up a
 * frame pointer, or does something odd. */
bool prologue_read(struct decoder *decoder, const uint8_t *code, size_t size, struct prologue *out);
