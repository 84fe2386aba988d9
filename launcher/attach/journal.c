#include "launcher/attach/journal.h"

#include <sys/param.h>

#include "launcher/rings/arena.h"
#include "launcher/target/space.h"

#define JOURNAL_MAGIC UINT64_C(0x316c6e726a677963) /* "cygjrnl1" */
#define MAX_PATCHES (UINT64_C(1) << 26)

/* Only places are kept: the original bytes are in the module's file. */
struct entry {
    uint64_t older, inode, count;
    uint64_t patches[]; /* The address, then a byte each for the phase and the size. */
};

static struct journal *journal_of(struct arena *arena)
{
    struct journal *journal = (struct journal *)arena->header;
    journal->magic = JOURNAL_MAGIC;
    return journal;
}

void journal_note_area(struct arena *arena, target_addr start, target_addr end)
{
    struct journal *journal = journal_of(arena);
    uint64_t count = journal->area_count;
    journal->areas[count % JOURNAL_MAX_AREAS].start = start;
    journal->areas[count % JOURNAL_MAX_AREAS].end = end;
    __atomic_store_n(&journal->area_count, count + 1, __ATOMIC_RELEASE);
}

bool journal_note_patches(struct arena *arena, const struct module *module)
{
    const struct plan *plan = module->plan.plan;
    array_each(noted, &arena->journaled)
        if (*noted == plan)
            return true;
    struct entry *entry =
        arena_reserve(arena, sizeof *entry + plan->patches.count * sizeof(uint64_t));
    if (!entry)
        return false;
    struct journal *journal = journal_of(arena);
    *entry = (struct entry){journal->newest_entry, module->key.inode, plan->patches.count};
    for (size_t i = 0; i < plan->patches.count; i++) {
        const struct patch *patch = &plan->patches.items[i];
        entry->patches[i] = patch->address << 16 | (uint64_t)patch->phase << 8 | patch->size;
    }
    __atomic_store_n(&journal->newest_entry, (uint64_t)((uint8_t *)entry - (uint8_t *)journal),
                     __ATOMIC_RELEASE);
    array_push(&arena->journaled, plan);
    return true;
}

bool journal_read(struct space *space, target_addr address, struct journal *journal)
{
    if (!space_read(space, address, journal, sizeof *journal) || journal->magic != JOURNAL_MAGIC)
        return false;
    journal->area_count = MIN(journal->area_count, JOURNAL_MAX_AREAS);
    return true;
}

bool journal_read_patches(struct space *space, target_addr address, uint64_t *offset,
                          uint64_t *inode, struct plan *plan)
{
    struct entry entry;
    if (!*offset || !space_read(space, address + *offset, &entry, sizeof entry) ||
        entry.older >= *offset || entry.count > MAX_PATCHES)
        return false;
    AUTO_FREE uint64_t *words = memory_alloc(entry.count, sizeof *words);
    if (!space_read(space, address + *offset + sizeof entry, words, entry.count * sizeof *words))
        return false;
    *offset = entry.older;
    *inode = entry.inode;
    *plan = (struct plan){0};
    for (size_t i = 0; i < entry.count; i++) {
        struct patch patch = {.address = words[i] >> 16,
                              .size = (uint8_t)words[i],
                              .phase = (uint8_t)(words[i] >> 8)};
        if (patch.size > PATCH_MAX_SIZE ||
            (i && plan->patches.count && patch.address < array_last(&plan->patches)->address))
            continue;
        array_push(&plan->patches, patch);
        plan->phase_count = MAX(plan->phase_count, patch.phase + 1U);
    }
    return true;
}
