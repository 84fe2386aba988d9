/* What the launcher has done to a process that outlives it. The journal lies at the start of the
 * arena and is written before each change, so the next attach can undo what a killed launcher left.
 */
#pragma once

#include "arch/plan.h"

#define JOURNAL_MAX_AREAS 128

struct journal {
    uint64_t magic;
    uint64_t newest_entry; /* An offset in the arena, or 0. */
    uint64_t area_count;   /* The newest ones are kept. */
    struct {
        target_addr start, end;
    } areas[JOURNAL_MAX_AREAS];
};

struct arena;
struct module;
struct space;

/* Memory for stubs is about to be mapped. */
void journal_note_area(struct arena *arena, target_addr start, target_addr end);

/* The module's plan is about to be patched in. False if there is no room to note it. */
bool journal_note_patches(struct arena *arena, const struct module *module);

/* Reads the journal of an earlier launcher's arena at `address`. False if it has none. */
bool journal_read(struct space *space, target_addr address, struct journal *journal);

/* Reads the entry at `*offset`, and moves on to the next older one. The plan gets only patches,
 * which the caller frees. False after the last. */
bool journal_read_patches(struct space *space, target_addr address, uint64_t *offset,
                          uint64_t *inode, struct plan *plan);
