/* The code of the sequences that count (planner/backend/counting.h), and of their runtime. In their
 * shape, `in_call` says that the flags are free. */
#pragma once

#include "arch/planner/backend/counting.h"
#include "arch/registers.h"
#include "arch/x86_64/sequence.h"

#define MAX_SLOW_BRANCHES 3

/* Where the instructions end whose displacements are still to be filled in. 0 for none. */
struct count_marks {
    size_t counter[2], function[2], jump_end, push;
    size_t misses[MAX_SLOW_BRANCHES]; /* The short branches to the slow path of an entry. */
    size_t counted;                   /* Where that returns to. */
};

static inline bool count_is_kind(unsigned kind)
{
    return kind >= COUNT_CALL && kind < COUNT_KIND_END;
}

/* `push` may be NULL where only the state is wanted. The runtimes must be at the code's start. */
struct count_marks count_build(struct sequence *out, struct log_shape shape,
                               const struct encoded *push);

/* The number, within its plan, of the counter in the sequence at `code`. */
uint32_t count_counter_of(struct log_shape shape, const uint8_t *code);

/* It follows the rings' runtime. */
void count_emit_runtime(byte_array *stubs);
size_t count_runtime_size(void);
size_t count_runtime_offset(void);

/* For a thread at `offset` in that runtime: gives it the registers with which it would come back to
 * its probe, and says whether the call has been counted. */
bool count_leave_runtime(struct user_regs_struct *machine, size_t offset, memory_reader *read,
                         void *context, bool *counted);

/* For a thread there that has faulted: the offset from which it goes on with an unknown caller, or
 * 0 if it is not looking for one. */
size_t count_runtime_after_fault(size_t offset);
