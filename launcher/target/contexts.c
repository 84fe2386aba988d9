#include "launcher/target/contexts.h"

#include <fcntl.h>
#include <sys/param.h>

#include "arch/saved_context.h"
#include "base/clock.h"
#include "base/kernel.h"
#include "launcher/target/pagemap.h"
#include "launcher/target/procfs.h"
#include "launcher/target/space.h"

#define SEARCH_SLICE_NS NS_PER_MS
#define BYTES_PER_READ (128 << 10)
#define FIRST_PRUNE_COUNT 1024

/* A mapping this large is a sanitizer's shadow memory, which holds no stack. Even finding its
 * written pages would take a second for each of its terabytes. */
#define SHADOW_MEMORY_SIZE (UINT64_C(1) << 40)

static void prune(struct space *space)
{
    struct saved_contexts *contexts = &space->contexts;
    size_t kept = 0;
    struct registers registers;
    array_each(place, &contexts->places)
        if (saved_context_read(place->address, space_reader, space, &registers))
            contexts->places.items[kept++] = *place;
    contexts->places.count = kept;
    contexts->prune_at = 2 * kept;
}

static void add_place(struct space *space, target_addr address)
{
    struct saved_contexts *contexts = &space->contexts;
    size_t count = array_count_up_to(&contexts->places, address, address);
    if (count && contexts->places.items[count - 1].address == address)
        return;
    if (contexts->places.count >= MAX(contexts->prune_at, FIRST_PRUNE_COUNT))
        prune(space);
    __typeof__(*contexts->places.items) place = {address};
    array_insert_by(&contexts->places, address, place);
}

void contexts_note_frame(struct space *space, target_addr frame)
{
    add_place(space, saved_context_in_frame(frame));
}

void contexts_begin_search(struct space *space)
{
    space->contexts.search_from = page_bytes();
}

bool contexts_are_known(const struct space *space)
{
    return !space->contexts.search_from;
}

static void search_pages(struct space *space, struct page_run run)
{
    static uint64_t words[BYTES_PER_READ / sizeof(uint64_t)];
    for (target_addr start = run.start; start < run.end; start += sizeof words) {
        size_t size = space_read_some(space, start, words, MIN(sizeof words, run.end - start));
        size_t offset = 0;
        for (target_addr found;
             (found = saved_context_search((const uint8_t *)words, size, start, &offset));)
            add_place(space, found);
    }
}

static bool may_hold_stack(const struct map *map)
{
    return map->writable && !map->shared && map->end - map->start < SHADOW_MEMORY_SIZE;
}

void contexts_search_some(struct space *space, tid_t tid)
{
    /* A fork child takes over its parent's search, but not its list of mappings. */
    if (!space->maps.count)
        space_read_maps(space, tid);
    AUTO_CLOSE int pagemap = procfs_open(tid, "pagemap", O_RDONLY);
    uint64_t until = clock_now_ns() + SEARCH_SLICE_NS;
    target_addr *from = &space->contexts.search_from;
    for (size_t i = array_count_up_to(&space->maps, end, *from); i < space->maps.count; i++) {
        const struct map *map = &space->maps.items[i];
        while (may_hold_stack(map) && *from < map->end) {
            struct page_run run = pagemap_next_written(pagemap, MAX(*from, map->start), map->end);
            search_pages(space, run);
            *from = run.end;
            if (clock_now_ns() >= until)
                return;
        }
    }
    *from = 0;
}

void contexts_note_escape(struct space *space)
{
    space->contexts.may_have_moved = true;
}

void contexts_find_escaped(struct space *space, tid_t tid)
{
    if (!space->contexts.may_have_moved)
        return;
    space->contexts.may_have_moved = false;
    for (contexts_begin_search(space); !contexts_are_known(space);)
        contexts_search_some(space, tid);
}

void contexts_move(struct space *space, registers_mover *move, void *mover_context)
{
    array_each(place, &space->contexts.places) {
        struct registers before;
        if (!saved_context_read(place->address, space_reader, space, &before))
            continue;
        struct registers after = before;
        move(mover_context, &after);
        if (memcmp(&before, &after, sizeof after) == 0)
            continue;
        /* One write, since a context with only some of its registers changed is not valid. */
        struct saved_context context = saved_context_build(&after);
        space_write(space, place->address, context.bytes, context.size);
    }
}

struct saved_contexts contexts_copy(const struct saved_contexts *parent)
{
    struct saved_contexts child = *parent;
    array_copy(&child.places, &parent->places);
    return child;
}

void contexts_free(struct saved_contexts *contexts)
{
    array_free(&contexts->places);
}
