#include "launcher/modules/moved_text.h"

#include <sys/param.h>

#define SAMPLE_COUNT 8
#define SAMPLE_SIZE 512

/* Linkers align segments to a huge page at most. */
#define MAX_SEGMENT_GAP (UINT64_C(2) << 20)

/* Code and constants may each have been moved in a piece or two. */
#define MAX_MOVED_PIECES 4

struct overlap {
    target_addr start;
    size_t size;
    const uint8_t *original;
};

static struct overlap find_overlap(const struct map *map, const struct module *module,
                                   target_addr bias)
{
    size_t count;
    const struct image_segment *segment = image_segments(module->image, &count);
    for (; count--; segment++) {
        target_addr loaded_at = segment->address + bias;
        target_addr start = MAX(map->start, loaded_at);
        target_addr end = MIN(map->end, loaded_at + segment->file_size);
        if (segment->executable && start < end)
            return (struct overlap){start, end - start, segment->bytes + (start - loaded_at)};
    }
    return (struct overlap){0};
}

bool moved_text_fits(const struct map *map, const struct module *module, target_addr bias)
{
    return find_overlap(map, module, bias).size > 0;
}

/* Zero bytes are left out, since any fresh page would match those. */
bool moved_text_matches(struct space *space, const struct map *map, const struct module *module,
                        target_addr bias)
{
    struct overlap overlap = find_overlap(map, module, bias);
    size_t compared = 0, equal = 0;
    for (size_t at = 0; at < overlap.size; at += MAX(SAMPLE_SIZE, overlap.size / SAMPLE_COUNT)) {
        uint8_t live[SAMPLE_SIZE];
        size_t size =
            space_read_some(space, overlap.start + at, live, MIN(sizeof live, overlap.size - at));
        for (size_t i = 0; i < size; i++) {
            compared += overlap.original[at + i] != 0;
            equal += live[i] && live[i] == overlap.original[at + i];
        }
    }
    return equal > compared / 4;
}

const struct map *moved_text_neighbour(const map_list *maps, const struct map *map, int step)
{
    size_t index = (size_t)(map - maps->items);
    const struct map *last = map;
    for (unsigned i = 0; i < MAX_MOVED_PIECES && (index += (size_t)step) < maps->count; i++) {
        const struct map *next = &maps->items[index];
        if ((step > 0 ? next->start - last->end : last->start - next->end) > MAX_SEGMENT_GAP)
            break;
        /* Huge pages have a file behind them too, which has no name in any folder. */
        if (next->inode && next->inode != map->inode && !next->shared &&
            !strstr(next->path, "/anon_hugepage"))
            return next;
        last = next;
    }
    return NULL;
}
