/* The part of a stub that logs one event, and the runtime that it jumps to at the end of a ring
 * segment. A log sequence is position-independent and leaves registers, flags and the red zone as
 * it found them. */
#pragma once

#include "arch/event.h"
#include "arch/planner/backend/assembler.h"

struct log_shape {
    uint8_t kind;      /* enum event_kind, or enum count_kind */
    bool timed;        /* --times */
    bool small_stack;  /* Go: there is no red zone to step over, and little room. */
    bool in_call;      /* Registers that a callee may change, and the stack below, are free. */
    uint8_t push_size; /* EVENT_TAIL, EVENT_VALUE: the length of the push of the payload. */
    bool lean; /* EVENT_CALL: the stack below is free, so one push saves the only register. */
    uint16_t fetch_size; /* EVENT_VALUE: the size of the body of a fetch, or 0 if it is none. */
    bool saves_all;      /* That body needs every slot of the frame. */
    bool stamped;        /* With `timed`: it is logged as an EVENT_STAMPED. Only its tag differs. */
};

struct log_marks {
    size_t push;        /* EVENT_TAIL: where the push was put, for its relocation. */
    size_t slow_branch; /* The end of the short branch to the slow path, which returns there. */
};

#define LOG_SLOW_PATH_SIZE 12
#define LOG_SLOW_PATH_REACH INT8_MAX
#define LOG_MAX_SIZE 224

/* The bytes that every stub area starts with: the rings' runtime, and then the counters'. */
void log_emit_runtime(byte_array *stubs);

/* `push` runs with all registers as at the site, except the stack pointer. */
struct log_marks log_emit(byte_array *stubs, struct log_shape shape, uint32_t id,
                          const struct encoded *push);

/* The sequence of a fetch. It completes the shape, which needs only `timed`. */
struct log_marks log_emit_fetch(byte_array *stubs, struct log_shape *shape, uint32_t id,
                                const struct fetch *fetch);

/* Emits a slow path: LOG_SLOW_PATH_SIZE bytes that jump to a runtime, which comes back to `back`.
 * Both are offsets in `stubs`, and the rings' runtime is at 0. A short branch to it must be within
 * LOG_SLOW_PATH_REACH. */
void log_emit_slow_path(byte_array *stubs, size_t runtime, size_t back);

/* The registers that a log sequence may keep in its frame, in the order of their slots. */
enum log_slot {
    LOG_SLOT_RCX,
    LOG_SLOT_RAX,
    LOG_SLOT_RDX,
    LOG_SLOT_FLAGS, /* As `seto al; lahf` leave them in ax. */
    LOG_SLOT_COUNT
};

/* How far a log sequence has come. */
struct log_state {
    uint8_t frame;  /* Its frame's size, or 0 if the stack pointer is the program's. */
    uint8_t pushed; /* Bytes pushed below the frame. */
    uint8_t saved;  /* A bit for each slot that holds the program's value. */
    bool committed;
};

/* The state before the instruction at `offset` in a sequence of this shape. */
struct log_state log_state_at(struct log_shape shape, size_t offset);

/* The id in the log sequence at `code`. Not for EVENT_REQUEST. */
uint32_t log_id_of(struct log_shape shape, const uint8_t *code);

/* Where the slow path at `start` in `stubs` goes back to. */
size_t log_slow_path_returns_to(const uint8_t *stubs, size_t start);

/* The runtime pushes these, in this order. */
enum runtime_slot {
    RUNTIME_SLOT_RCX, /* The way back to the stub. */
    RUNTIME_SLOT_FLAGS,
    RUNTIME_SLOT_RAX,
    RUNTIME_SLOT_RDX,
    RUNTIME_SLOT_COUNT
};

size_t log_runtime_size(void);

/* How many of them are on the stack before the instruction at `offset` in the runtime. */
unsigned log_runtime_depth(size_t offset);
