/* Appends instructions to a plan's stubs, with the points and fixups that go with them. */
#pragma once

#include "arch/event.h"
#include "arch/plan.h"
#include "arch/planner/instruction.h"
#include "arch/watch.h"

/* The bytes of one instruction. */
struct encoded {
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    uint8_t size;
};

/* How an event gets a payload that is known only at run time. */
struct payload {
    MACHINE_PAYLOAD_FIELDS
    link_addr slot; /* What it is read from, if that is relative to the PC. Otherwise 0. */
};

struct assembler {
    struct plan *plan;
    bool timed;       /* Events end with the tick counter. */
    bool stamps;      /* They are logged as EVENT_STAMPED. */
    bool small_stack; /* Go: there is no red zone to step over, and little room. */
    bool in_call;     /* Registers that a callee may change, and the stack below, are free. */
    bool lean;        /* The stack below is free, which an EVENT_CALL makes use of. */
    bool calls_without_frame;        /* As in its function's part. */
    bool flags_are_read_after_calls; /* In this module. Only with counters. */
    struct out_of_line *out_of_line; /* The machine's: what must be emitted at the stub's end. */
    bool is_equivalent;              /* The next point is where its stub starts. */
};

/* Emits the code that all stubs of the plan's last group share. It must come first. */
void assembler_emit_runtime(struct assembler *assembler);

/* Starts a stub, and returns its offset. */
uint32_t assembler_begin(struct assembler *assembler);

/* Ends it. Its last instruction must not run on. */
void assembler_end(struct assembler *assembler);

void assembler_free(struct assembler *assembler);

/* The offset of what is emitted next. */
static inline uint32_t assembler_here(const struct assembler *assembler)
{
    return (uint32_t)assembler->plan->stubs.count;
}

/* Notes that what is emitted next stands for the instruction at `original`. */
static inline struct point *assembler_add_point(struct assembler *assembler, link_addr original,
                                                enum point_role role)
{
    array_push(&assembler->plan->points,
               (struct point){.offset = assembler_here(assembler),
                              .role = assembler->is_equivalent ? POINT_EQUIVALENT : role,
                              .original = original});
    assembler->is_equivalent = false;
    return array_last(&assembler->plan->points);
}

/* Each of these stands for the state before the instruction at `original`. `payload` may be NULL.
 */
void assembler_log(struct assembler *assembler, link_addr original, enum event_kind kind,
                   uint32_t id, const struct payload *payload);
void assembler_fetch(struct assembler *assembler, link_addr original, uint32_t id,
                     const struct fetch *fetch);

/* The condition of a branch, in the machine's own numbers, and the opposite of one. */
int assembler_condition_of(const struct instruction *branch);
int assembler_opposite(int condition);

/* A jump, or with a condition, a branch. Returns the offset of its displacement, which one of the
 * two calls below must fill in. */
#define ALWAYS (-1)
uint32_t assembler_branch(struct assembler *assembler, link_addr original, enum point_role role,
                          int condition);
void assembler_aim_at_stub(struct assembler *assembler, uint32_t displacement, uint32_t offset);
void assembler_aim_at_module(struct assembler *assembler, uint32_t displacement, link_addr target);

/* At a function's entry: a jump, as from assembler_branch, that the calls which do not pass the
 * filter take. */
uint32_t assembler_branch_unless(struct assembler *assembler, link_addr original,
                                 const struct watch_filter *filter);

/* A short jump or branch back to `offset`. False, with nothing emitted, if that is too far. */
bool assembler_branch_back(struct assembler *assembler, link_addr original, int condition,
                           uint32_t offset);

/* Goes on at the place in a cache line that `original` has. The speed of a loop depends on it. */
void assembler_align_like(struct assembler *assembler, link_addr original);

/* Any instruction but a direct jump or branch. A call keeps its original return address. */
void assembler_relocate(struct assembler *assembler, const struct instruction *instruction);

/* An indirect jump's target, a register's or a slot's content, and TAIL_TO_PROBED. */
struct payload payload_of_operand(const struct instruction *jump);
struct payload payload_of_register(unsigned number);
struct payload payload_of_slot(link_addr slot);
struct payload payload_of_probed(void);
