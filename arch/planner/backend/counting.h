/* The sequences that count in the target (arch/counters.h). Each takes the place of a log sequence,
 * and like one, stands for the state before the instruction at `original`. */
#pragma once

#include "arch/planner/backend/assembler.h"

/* Their numbers follow those of the events, since a point names either. */
enum count_kind {
    COUNT_CALL = 1 << EVENT_KIND_BITS, /* Adds one to the counter of a call site. */
    COUNT_IN_PLACE,                    /* The same for a function, where EVENT_COUNT would be. */
    COUNT_ENTRY,                       /* Counts a call in the arc table. */
    COUNT_HOOK,                        /* The same for the function that is passed to a hook. */
    COUNT_NOTE_JUMP,                   /* Notes a jump whose target is known. */
    COUNT_NOTE_INDIRECT_JUMP,
    COUNT_KIND_END
};

struct count_operands {
    uint32_t counter;
    link_addr function;     /* The one that is entered, or the target of a jump. */
    link_addr jump_end;     /* Of the jump instruction. */
    struct payload payload; /* An indirect jump's target, or what a PLT entry's slot holds. */
    bool flags_are_dead;
};

void assembler_count(struct assembler *assembler, link_addr original, enum count_kind kind,
                     const struct count_operands *operands);
