/* What the launcher has done to a process that outlives it. The journal lies at the start of the
 * arena and is written before each change, so the next attach can undo what a killed launcher left.
 * Fork children share it with their parent, so an entry may be about another process. */
#pragma once

#include "arch/stub.h"
#include "launcher/rings/arena.h"
#include "launcher/target/space.h"

#define JOURNAL_MAX_AREAS 128

struct journal_header {
    uint64_t format;       /* plan_format of the launcher that wrote it, or 0 while it is empty. */
    uint64_t newest_entry; /* An offset in the arena, or 0. */
    uint64_t area_count;   /* The newest ones are kept. */
    struct {
        target_addr start, end;
    } areas[JOURNAL_MAX_AREAS];
};

/* The journal of an arena of this launcher. */
struct journal;

struct journal *journal_create(struct arena *arena);

/* Adds a use, and gives one up. The last one frees it. */
struct journal *journal_share(struct journal *journal);
void journal_release(struct journal *journal);

/* Memory for stubs is about to be mapped. */
void journal_note_area(struct journal *journal, target_addr start, target_addr end);

/* The plan's stubs are about to be written. False if there is no room to note that. */
bool journal_note_plan(struct journal *journal, const struct placed_plan *placed);

/* Reads the journal of an earlier launcher's arena at `address`. False if it was written by a
 * version of cyglaunch whose stubs are different. */
bool journal_read(struct space *space, target_addr address, struct journal_header *header);

/* Reads the entry at `*offset`, and moves on to the next older one. False after the last. The plan
 * is NULL unless its stubs are in this space. It serves to restore sites and to leave stubs, and
 * the caller frees it. */
bool journal_read_plan(struct space *space, target_addr address, uint64_t *offset,
                       struct placed_plan *out);
