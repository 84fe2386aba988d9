#include "launcher/features/heap/memory_sweep.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "launcher/target/arena_file.h"
#include "launcher/target/pagemap.h"
#include "launcher/target/procfs.h"

#define READ_BYTES (UINT64_C(64) << 10)

/* Finding the written pages takes about a second for each terabyte of roots. */
#define MAX_ROOT_BYTES (UINT64_C(4) << 40)

/* Larger mappings with no access are reservations. Smaller ones may hold data that is locked away.
 */
#define MAX_NO_ACCESS_BYTES (UINT64_C(1) << 30)

/* A page of shared memory keeps its data when it leaves the process's page table, as when it is
 * swapped out. Only a read tells it from one that was never used, and that takes up memory. So no
 * more than this is read blindly. */
#define MAX_BLIND_BYTES (UINT64_C(16) << 20)

#define UNREADABLE "some of the program's memory could not be read"

struct sweep {
    const struct space *space;
    int pagemap;
    struct block_graph *graph;
    uint64_t *words;
    uint64_t root_bytes, blind_bytes;
    bool has_read;
};

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool is_shared_memory(const struct map *map)
{
    return map->shared && (starts_with(map->path, "/dev/zero") || starts_with(map->path, "/SYSV"));
}

static bool may_hold_pointers(const struct map *map)
{
    /* Reading a device can change it. The kernel's own pages, such as [vvar], may be such too. */
    bool is_device = starts_with(map->path, "/dev/") && !starts_with(map->path, "/dev/zero") &&
                     !starts_with(map->path, "/dev/shm/") &&
                     !starts_with(map->path, "/dev/hugepages/");
    if (is_device || starts_with(map->path, "[v") || starts_with(map->path, "anon_inode:") ||
        starts_with(map->path, "socket:") || !strcmp(map->path, ARENA_PATH))
        return false;
    if (!map->readable)
        return map->end - map->start <= MAX_NO_ACCESS_BYTES;
    return map->writable || is_shared_memory(map) ||
           !(map->shared || (map->executable && map->inode));
}

static bool read_run(struct sweep *sweep, struct address_range run, bool has_roots)
{
    for (target_addr at = run.start; at < run.end;) {
        at = has_roots ? at : MIN(block_graph_skip_to_block(sweep->graph, at), run.end);
        size_t size = MIN(run.end - at, READ_BYTES);
        if (size && !space_read(sweep->space, at, sweep->words, size))
            return false;
        block_graph_add_memory(sweep->graph, at, sweep->words, size / sizeof(uint64_t), has_roots);
        sweep->has_read |= size != 0;
        at += size;
    }
    return true;
}

static bool read_part(struct sweep *sweep, const struct map *map, struct address_range part,
                      bool has_roots)
{
    uint64_t size = part.end - part.start;
    if (is_shared_memory(map) && size <= MAX_BLIND_BYTES - sweep->blind_bytes) {
        sweep->blind_bytes += size;
        return read_run(sweep, part, has_roots);
    }
    for (target_addr at = part.start; at < part.end;) {
        at = has_roots ? at : block_graph_skip_to_block(sweep->graph, at);
        if (at >= part.end)
            break;
        struct page_run run = (map->shared ? pagemap_next_touched : pagemap_next_written)(
            sweep->pagemap, page_floor(at), page_ceiling(part.end));
        if (!read_run(sweep, (struct address_range){MAX(run.start, at), MIN(run.end, part.end)},
                      has_roots))
            return false;
        at = run.end;
    }
    return true;
}

static const char *read_map(struct sweep *sweep, const struct map *map,
                            const struct range_set *rootless)
{
    for (target_addr at = map->start, end; at < map->end; at = end) {
        const struct address_range *next = range_set_from(rootless, at);
        bool has_roots = !next || next->start > at;
        end = MIN(!next ? map->end : has_roots ? next->start : next->end, map->end);
        sweep->root_bytes += has_roots ? end - at : 0;
        if (sweep->root_bytes > MAX_ROOT_BYTES)
            return "the program has mapped too much memory to search";
        struct address_range part = {at & -sizeof(uint64_t), end & -sizeof(uint64_t)};
        if (!read_part(sweep, map, part, has_roots))
            return UNREADABLE;
    }
    return NULL;
}

const char *memory_sweep(const struct space *space, tid_t tid, const struct range_set *rootless,
                         struct block_graph *graph)
{
    AUTO_CLOSE int pagemap = procfs_open(tid, "pagemap", O_RDONLY);
    AUTO_FREE uint64_t *words = memory_resize(NULL, READ_BYTES, 1);
    struct sweep sweep = {space, pagemap, graph, .words = words};
    array_each(map, &space->maps) {
        const char *failure = may_hold_pointers(map) ? read_map(&sweep, map, rootless) : NULL;
        if (failure)
            return failure;
    }
    /* Pages seem unwritten if the list cannot be read, as once the process has been killed. */
    const struct map *first = space->maps.items;
    uint64_t entry;
    return sweep.has_read && pread(pagemap, &entry, sizeof entry,
                                   (off_t)(first->start / page_bytes() * sizeof entry)) > 0
               ? NULL
               : UNREADABLE;
}
