/* What the sequences that log and those that count have in common: a frame below the red zone, in
 * which they keep the registers that they need, and a record of how far they have come. */
#pragma once

#include "arch/x86_64/emit.h"
#include "arch/x86_64/log.h"

#define SMALL_FRAME (8 * LOG_SLOT_COUNT)

static const uint8_t SLOT_REGISTERS[] = {REGISTER_RCX, REGISTER_RAX, REGISTER_RDX};

/* One sequence being emitted. The same code that emits it also answers what state it has at
 * `asked`, so the two cannot disagree. */
struct sequence {
    byte_array *code;
    struct log_state state;
    size_t asked;
    struct log_state answer;
    struct log_marks marks;
    size_t tag;                /* Where the event's tag is. */
    const struct fetch *fetch; /* NULL where only the size of its body is known. */
    size_t fetch_size;
};

/* A field of the ring's header, or of the counter header. */
ENCODER struct memory_operand in_header(int32_t field)
{
    return at_gs(REGISTER_NONE, field);
}

ENCODER struct memory_operand in_slot(unsigned slot)
{
    return at_stack((int32_t)slot * 8);
}

/* Call after the instruction that changed out->state. */
static inline void state_changed(struct sequence *out)
{
    if (out->code->count <= out->asked)
        out->answer = out->state;
}

static inline void move_stack(struct sequence *out, uint8_t frame)
{
    emit(out->code, asm_lea(QWORD, REGISTER_RSP, at_stack(out->state.frame - frame)));
    out->state.frame = frame;
    state_changed(out);
}

static inline void mark_saved(struct sequence *out, enum log_slot slot, bool saved)
{
    out->state.saved = (out->state.saved & ~(1U << slot)) | (unsigned)saved << slot;
    state_changed(out);
}

static inline void mark_pushed(struct sequence *out, uint8_t bytes)
{
    out->state.pushed = bytes;
    state_changed(out);
}

static inline void save_registers(struct sequence *out, unsigned count)
{
    for (unsigned slot = 0; slot < count; slot++) {
        emit(out->code, asm_store(QWORD, in_slot(slot), SLOT_REGISTERS[slot]));
        mark_saved(out, slot, true);
    }
}

static inline void restore_registers(struct sequence *out, unsigned count)
{
    for (unsigned slot = 0; slot < count; slot++) {
        emit(out->code, asm_load(QWORD, SLOT_REGISTERS[slot], in_slot(slot)));
        mark_saved(out, slot, false);
    }
}

/* Keeping the flags through ax costs a tenth of what popf does. */
static inline void save_flags(struct sequence *out)
{
    emit(out->code, asm_seto_al());
    emit(out->code, asm_lahf());
    emit(out->code, asm_store(DWORD, in_slot(LOG_SLOT_FLAGS), REGISTER_RAX));
    mark_saved(out, LOG_SLOT_FLAGS, true);
}

static inline void restore_flags(struct sequence *out)
{
    emit(out->code, asm_load(DWORD, REGISTER_RAX, in_slot(LOG_SLOT_FLAGS)));
    emit(out->code, asm_add_al(INT8_MAX)); /* Overflows if al is 1. */
    emit(out->code, asm_sahf());
    mark_saved(out, LOG_SLOT_FLAGS, false);
}

static inline void mark_committed(struct sequence *out)
{
    out->state.committed = true;
    state_changed(out);
}

/* The stack pointer moves before anything is spilled, so that a signal which arrives after the
 * launcher has died cannot overwrite the spills. A lean frame is just the slot of rcx. */
static inline void open_frame(struct sequence *out, struct log_shape shape, unsigned slots)
{
    if (shape.lean) {
        emit(out->code, asm_push_register(REGISTER_RCX));
        out->state.frame = LEAN_STACK_BIAS;
        mark_saved(out, LOG_SLOT_RCX, true);
    } else {
        move_stack(out, shape.small_stack ? SMALL_FRAME : EVENT_STACK_BIAS);
        save_registers(out, slots);
    }
}

static inline void close_frame(struct sequence *out, struct log_shape shape, unsigned slots)
{
    if (shape.lean) {
        emit(out->code, asm_pop_register(REGISTER_RCX));
        out->state.frame = 0;
        mark_saved(out, LOG_SLOT_RCX, false);
    } else {
        restore_registers(out, slots);
        move_stack(out, 0);
    }
}
