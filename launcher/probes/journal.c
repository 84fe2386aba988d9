#include "launcher/probes/journal.h"

#include <sys/param.h>

#include "base/hash.h"

struct entry {
    uint64_t older; /* The offset of the entry before it, or 0. */
    target_addr bias, groups_at[MAX_STUB_GROUPS];
    struct stub_group groups[MAX_STUB_GROUPS];
    uint64_t stubs_hash; /* It tells whether a process has these very stubs. */
    uint64_t tables, group_count, patch_count, point_count;
};

_Static_assert(sizeof(struct journal_header) <= ARENA_JOURNAL_SIZE, "the journal's room");

/* What the writer remembers of an entry, so that it writes nothing twice. */
struct journal_note {
    struct placed_plan placed;
    uint64_t tables; /* Where the plan's patches and points are, as an offset in the arena. */
};

struct journal {
    unsigned users;
    struct arena *arena;
    ARRAY(struct journal_note) notes;
};

struct journal *journal_create(struct arena *arena)
{
    struct journal *journal = NEW(struct journal);
    *journal = (struct journal){.users = 1, .arena = arena};
    return journal;
}

struct journal *journal_share(struct journal *journal)
{
    journal->users++;
    return journal;
}

void journal_release(struct journal *journal)
{
    if (--journal->users)
        return;
    array_free(&journal->notes);
    free(journal);
}

static struct journal_header *header_of(const struct journal *journal)
{
    struct journal_header *header = (struct journal_header *)journal->arena->header;
    header->format = plan_format();
    return header;
}

static uint64_t offset_in(const struct arena *arena, const void *place)
{
    return (uint64_t)((const uint8_t *)place - (const uint8_t *)arena->header);
}

void journal_note_area(struct journal *journal, target_addr start, target_addr end)
{
    struct journal_header *header = header_of(journal);
    uint64_t count = header->area_count;
    header->areas[count % JOURNAL_MAX_AREAS].start = start;
    header->areas[count % JOURNAL_MAX_AREAS].end = end;
    __atomic_store_n(&header->area_count, count + 1, __ATOMIC_RELEASE);
}

/* Returns their offset, or 0 if there is no room. */
static uint64_t write_tables(struct arena *arena, const struct plan *plan)
{
    size_t patches = plan->patches.count * sizeof *plan->patches.items;
    size_t points = plan->points.count * sizeof *plan->points.items;
    uint8_t *tables = arena_reserve(arena, patches + points);
    if (!tables)
        return 0;
    memcpy(mempcpy(tables, plan->patches.items, patches), plan->points.items, points);
    return offset_in(arena, tables);
}

static uint64_t hash_placed_stubs(const struct placed_plan *placed)
{
    AUTO_FREE uint8_t *stubs = memory_resize(NULL, placed->plan->stubs.count, 1);
    plan_place_stubs(placed, stubs);
    return XXH3_64bits(stubs, placed->plan->stubs.count);
}

bool journal_note_plan(struct journal *journal, const struct placed_plan *placed)
{
    struct arena *arena = journal->arena;
    const struct plan *plan = placed->plan;
    uint64_t tables = 0;
    array_each(note, &journal->notes) {
        if (note->placed.plan == plan && note->placed.bias == placed->bias &&
            memcmp(note->placed.groups_at, placed->groups_at, sizeof placed->groups_at) == 0 &&
            note->placed.first_counter == placed->first_counter)
            return true;
        tables = note->placed.plan == plan ? note->tables : tables;
    }
    tables = tables ? tables : write_tables(arena, plan);
    struct entry *entry = tables ? arena_reserve(arena, sizeof *entry) : NULL;
    if (!entry)
        return false;

    struct journal_header *header = header_of(journal);
    *entry = (struct entry){.older = header->newest_entry,
                            .bias = placed->bias,
                            .stubs_hash = hash_placed_stubs(placed),
                            .tables = tables,
                            .group_count = plan->groups.count,
                            .patch_count = plan->patches.count,
                            .point_count = plan->points.count};
    memcpy(entry->groups_at, placed->groups_at, sizeof entry->groups_at);
    memcpy(entry->groups, plan->groups.items, plan->groups.count * sizeof *entry->groups);
    __atomic_store_n(&header->newest_entry, offset_in(arena, entry), __ATOMIC_RELEASE);
    array_push(&journal->notes, (struct journal_note){*placed, tables});
    return true;
}

/* The launcher may have died before it gave the arena a size, and then nothing can be read. */
bool journal_read(struct space *space, target_addr address, struct journal_header *header)
{
    if (!space_read(space, address, header, sizeof *header) || !header->format)
        *header = (struct journal_header){.format = plan_format()};
    header->area_count = MIN(header->area_count, JOURNAL_MAX_AREAS);
    return header->format == plan_format();
}

/* The count comes from the target, so it is believed only as far as a mapping holds that much. */
static bool is_mapped(const struct space *space, target_addr address, uint64_t count, size_t size)
{
    const struct map *map = maps_find(&space->maps, address);
    return map && count <= MIN(map->end - address, INT32_MAX) / size;
}

#define READ_ARRAY(space, address, array, number)                                                  \
    (is_mapped(space, address, number, sizeof *(array)->items) &&                                  \
     space_read(space, address, array_extend(array, number), (number) * sizeof *(array)->items))

static bool read_plan(struct space *space, target_addr arena, const struct entry *entry,
                      struct plan *plan)
{
    target_addr patches = arena + entry->tables;
    target_addr points = patches + entry->patch_count * sizeof(struct patch);
    array_append(&plan->groups, entry->groups, MIN(entry->group_count, MAX_STUB_GROUPS));
    for (size_t i = 0; i < plan->groups.count; i++)
        if (!READ_ARRAY(space, entry->groups_at[i], &plan->stubs, entry->groups[i].size))
            return false;
    return XXH3_64bits(plan->stubs.items, plan->stubs.count) == entry->stubs_hash &&
           READ_ARRAY(space, patches, &plan->patches, entry->patch_count) &&
           READ_ARRAY(space, points, &plan->points, entry->point_count) && plan_accept(plan);
}

bool journal_read_plan(struct space *space, target_addr address, uint64_t *offset,
                       struct placed_plan *out)
{
    struct entry entry;
    if (!*offset || !space_read(space, address + *offset, &entry, sizeof entry) ||
        entry.older >= *offset)
        return false;
    *offset = entry.older;
    struct plan *plan = NEW(struct plan);
    if (!read_plan(space, address, &entry, plan))
        plan_free(TAKE(plan));
    *out = (struct placed_plan){plan, .bias = entry.bias};
    memcpy(out->groups_at, entry.groups_at, sizeof out->groups_at);
    return true;
}
