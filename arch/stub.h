/* A thread that was stopped inside a stub: what it is doing, and how to take it out. */
#pragma once

#include "arch/plan.h"
#include "arch/registers.h"

/* Whether `pc` is in one of its stubs or islands. */
bool stub_holds(const struct placed_plan *placed, target_addr pc);

/* Where the jump in `code`, at `pc`, goes if it is of the kind that leads to a stub. Otherwise 0.
 */
target_addr stub_jump_target(const uint8_t code[PATCH_MAX_SIZE], target_addr pc);

/* For a sample. False if the thread is doing the profiler's work. Otherwise changes `registers` to
 * what the unpatched program would have. */
bool stub_show_original(const struct placed_plan *placed, struct registers *registers);

/* Whether the instruction at `pc` reads the counter for a probe, and is not the program's own. */
bool stub_reads_ticks(const struct placed_plan *placed, target_addr pc);

/* Completes that instruction with the given value. */
void stub_supply_ticks(struct registers *registers, uint64_t ticks);

/* Whether the events so far show the call that a thread in a stub is in. */
enum stub_stage {
    STUB_IN_CALL,
    STUB_BEFORE_ENTRY, /* The call has been made, but not logged. */
    STUB_AFTER_EXIT,   /* Its end, or a landing, has been logged, but it has not gone on. */
};

struct stub_departure {
    enum stub_stage stage;
    /* The stub address that runs on from here. */
    target_addr resume;
    /* Running on from the new PC in the patched module would not do the same. */
    bool displaced;
    /* The id of an EVENT_COUNT that running on from the new PC logs again, or the counter that it
     * adds to again, or NO_INDEX. Go resumes an interrupted goroutine by itself, at the PC that its
     * handler saw. */
    uint32_t counted_twice;
    /* An entry has been counted, but the note of the jump that led to it may not be cleared yet. */
    bool leaves_note;
};

/* Changes `registers` to what the unpatched program would have. An event that is half written is
 * given up; one that is committed stands, but its segment may be left unclosed. A request is
 * given up too, unless it is `answered`. False if the thread's stack cannot be read or makes no
 * sense. */
bool stub_leave(const struct placed_plan *placed, struct registers *registers, memory_reader *read,
                void *context, bool answered, struct stub_departure *departure);

/* For a thread at a function's first instruction: the address that it will return to, or 0. */
target_addr stub_return_address(const struct registers *registers, memory_reader *read,
                                void *context);

/* For a thread that is logging an event: whether `address` is in the stack that it uses for that.
 */
bool stub_frame_holds(const struct registers *registers, target_addr address);

/* Whether the thread at `pc` is in a fetch (arch/fetch.h), which may read any of its memory. */
bool stub_fetches(const struct placed_plan *placed, target_addr pc);

/* If the thread has faulted at `pc` in the search for a caller (arch/counters.h), where it goes on
 * with an unknown one. Otherwise 0. */
target_addr stub_after_search(const struct placed_plan *placed, target_addr pc);

/* If the thread is logging an event and has not committed it, the stub address that follows
 * the logging. Otherwise 0. */
target_addr stub_after_log(const struct placed_plan *placed, const struct registers *registers);

/* Looks in `code`, which lies at `address`, for what may be a patch that leads to `target`. Returns
 * the offset of its end, or 0. */
size_t stub_find_jump(const uint8_t *code, size_t size, target_addr address, target_addr target);
