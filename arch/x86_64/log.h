/* The part of a stub that logs one event, and the runtime that it calls at the end of a ring
 * segment. A log sequence is position-independent and leaves registers, flags and the red zone as
 * it found them. */
#pragma once

#include "arch/event.h"
#include "base/array.h"

struct log_shape {
    uint8_t kind;      /* enum event_kind */
    bool timed;        /* --times */
    bool small_stack;  /* Go: there is no red zone to step over, and little room. */
    uint8_t push_size; /* EVENT_TAIL: the length of the instruction that pushes the target. */
};

struct log_marks {
    size_t push; /* EVENT_TAIL: where the push was put, for its relocation. */
    size_t turn; /* The end of a short branch that log_emit_turn must complete. */
};

#define LOG_TURN_SIZE 7
#define LOG_MAX_SIZE 160

/* The bytes that every stub area starts with. */
void log_emit_runtime(byte_array *stubs);

/* `push` runs with all registers as at the site, except the stack pointer. */
struct log_marks log_emit(byte_array *stubs, struct log_shape shape, uint32_t id,
                          const uint8_t *push);

/* Emits the cold path of the log sequence that gave `turn`. It must start at most 127 bytes after
 * `turn`, where nothing falls into it. Returns the offset of its 32-bit displacement to the
 * runtime, which assumes that the runtime is at offset 0 of `stubs`. */
size_t log_emit_turn(byte_array *stubs, size_t turn);
