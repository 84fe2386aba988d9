/* Appends instructions to a plan's stubs, with the points and fixups that go with them. */
#pragma once

#include "arch/plan.h"
#include "arch/x86_64/instruction.h"
#include "arch/x86_64/log.h"
#include "arch/x86_64/opcodes.h"

/* A log sequence's push: its bytes, and if it is rip-relative, what it reads. */
struct push {
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    uint8_t size;
    link_addr slot;
};

struct turn {
    size_t from;
    link_addr original;
};

struct literal {
    size_t used_at;
    link_addr value;
};

struct assembler {
    struct plan *plan;
    bool timed, small_stack, in_call;
    /* The log sequences whose cold paths are still to be emitted, and the return addresses still to
     * be put where no instruction runs into them. */
    ARRAY(struct turn) turns;
    ARRAY(struct literal) literals;
    bool is_equivalent; /* The next point is where its stub starts. */
};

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

/* Each of these stands for the state before the instruction at `original`. `push` may be NULL. */
void assembler_log(struct assembler *assembler, link_addr original, enum event_kind kind,
                   uint32_t id, const struct push *push);

/* A jump, or with a condition, a branch. Returns the offset of its displacement, which one of the
 * two calls below must fill in. */
#define ALWAYS (-1)
uint32_t assembler_branch(struct assembler *assembler, link_addr original, enum point_role role,
                          int condition);
void assembler_aim_at_stub(struct assembler *assembler, uint32_t displacement, uint32_t offset);
void assembler_aim_at_module(struct assembler *assembler, uint32_t displacement, link_addr target);

/* A two-byte jump or branch back to `offset`. False, with nothing emitted, if that is too far. */
bool assembler_branch_back(struct assembler *assembler, link_addr original, int condition,
                           uint32_t offset);

/* Goes on at the place in a cache line that `original` has. The speed of a loop depends on it. */
void assembler_align_like(struct assembler *assembler, link_addr original);

/* Any instruction but a direct jump or branch. A call keeps its original return address. */
void assembler_relocate(struct assembler *assembler, const struct instruction *instruction);

/* Pushes of an indirect jump's target, of a slot's content, and of TAIL_TO_PROBED. */
struct push push_of_operand(const struct instruction *jump);
struct push push_of_slot(link_addr slot);
struct push push_of_probed(void);
