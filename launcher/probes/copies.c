#include "launcher/probes/copies.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "base/sort.h"
#include "launcher/target/pagemap.h"
#include "launcher/target/procfs.h"

/* A page is known by the first bytes of its first jump to a stub, and confirmed by the others. */
#define MARK_SIZE 5
#define MIN_COPY_SIZE 32

/* How far into a mapping a copy may start: the program may align it, and the kernel merges
 * neighbouring mappings. The whole of a large heap would take seconds to search. */
#define MAX_LEAD (UINT64_C(8) << 20)

struct mark {
    uint64_t bytes;
    const struct planting *planting;
    const struct patch *first, *patch; /* Of its page. */
};

struct search {
    struct space *space;
    int pagemap;
    ARRAY(struct mark) marks; /* By their bytes. */
    bool starts_mark[UINT8_MAX + 1];
    uint64_t longest; /* The size of the largest patched code. */
};

static bool is_in_patched_page(const struct planting *planting, target_addr address)
{
    const struct plan *plan = planting->placed.plan;
    link_addr linked = address - planting->placed.bias;
    return plan && linked >= page_floor(plan->patches.items[0].address) &&
           linked <= page_floor(array_last(&plan->patches)->address) + PAGE_BYTES;
}

static bool is_function_pointer(const struct planting *planting, target_addr address)
{
    size_t count;
    const struct image_function *functions = image_functions(planting->module->image, &count);
    link_addr linked = address - planting->placed.bias;
    uint32_t function = image_function_at(planting->module->image, linked);
    return address % PAGE_BYTES && function != NO_INDEX && functions[function].address == linked;
}

/* Every memcpy keeps its destination and its source in the registers that they came in. */
bool copies_being_made_by(struct thread *thread)
{
    const struct registers *registers = thread_registers(thread);
    if (thread->group_stopped || registers_syscall(registers) >= 0)
        return false;
    array_each(planting, &thread->process->space->plantings)
        for (unsigned argument = 0; argument < 2; argument++) {
            target_addr address = registers_argument(registers, argument);
            if (is_in_patched_page(planting, address) && !is_function_pointer(planting, address))
                return true;
        }
    return false;
}

void copies_note_memory(struct space *space)
{
    space->old_memory.count = 0;
    array_each(map, &space->maps)
        array_push(&space->old_memory, (struct stub_area){map->start, map->end});
}

static uint64_t mark_at(const uint8_t *bytes)
{
    uint64_t mark = 0;
    memcpy(&mark, bytes, MARK_SIZE);
    return mark;
}

static void add_marks(struct search *search, const struct planting *planting)
{
    const struct placed_plan *placed = &planting->placed;
    const struct patch *first = NULL;
    bool marked = false;
    array_each(patch, &placed->plan->patches) {
        if (!first || page_floor(patch->address) != page_floor(first->address)) {
            first = patch;
            marked = false;
        }
        if (marked || patch->size < MARK_SIZE)
            continue;
        uint8_t bytes[PATCH_MAX_SIZE];
        plan_place_patch(placed->plan, patch, placed->bias, placed->stubs_at, bytes);
        array_push(&search->marks, (struct mark){mark_at(bytes), planting, first, patch});
        search->starts_mark[bytes[0]] = marked = true;
    }
    search->longest = MAX(search->longest, placed->plan->high - placed->plan->low);
}

/* The mark's bytes are at `found`. Only the stretch around them that is the same as the patched
 * page is changed, since a copy may begin and end anywhere. Returns whether there was one. */
static bool restore_page(const struct search *search, const struct mark *mark, target_addr found)
{
    const struct placed_plan *placed = &mark->planting->placed;
    link_addr start = mark->first->address;
    size_t size;
    const uint8_t *original = image_bytes_at(mark->planting->module->image, start, &size);
    size = MIN(size, page_floor(start) + PAGE_BYTES - start);
    uint8_t patched[PAGE_BYTES], live[PAGE_BYTES];
    memcpy(patched, original, size);
    for (const struct patch *patch = mark->first;
         patch <= array_last(&placed->plan->patches) && patch->address < start + size; patch++)
        plan_place_patch(placed->plan, patch, placed->bias, placed->stubs_at,
                         patched + (patch->address - start));

    size_t low = mark->patch->address - start, high = low;
    target_addr copy = found - low;
    size_t length = space_read_some(search->space, copy, live, size);
    while (high < length && live[high] == patched[high])
        high++;
    while (low > 0 && low < length && live[low - 1] == patched[low - 1])
        low--;
    bool is_aligned = (copy - start) % PAGE_BYTES == 0;
    return high - low >= (is_aligned ? MARK_SIZE : MIN_COPY_SIZE) &&
           space_write(search->space, copy + low, original + low, high - low);
}

static bool search_page(const struct search *search, target_addr page)
{
    uint8_t bytes[PAGE_BYTES + MARK_SIZE - 1];
    size_t size = space_read_some(search->space, page, bytes, sizeof bytes);
    bool found = false;
    for (size_t at = 0; at + MARK_SIZE <= size; at++) {
        if (!search->starts_mark[bytes[at]])
            continue;
        uint64_t key = mark_at(bytes + at);
        for (size_t i = array_count_up_to(&search->marks, bytes, key);
             i-- && search->marks.items[i].bytes == key;)
            found |= restore_page(search, &search->marks.items[i], page + at);
    }
    return found;
}

static void search_map(const struct search *search, const struct map *map)
{
    target_addr end = map->start + MAX_LEAD + search->longest;
    for (struct page_run run = {.end = map->start}; run.end < MIN(end, map->end);) {
        run = pagemap_next_written(search->pagemap, run.end, map->end);
        for (target_addr page = run.start; page < run.end; page += PAGE_BYTES)
            if (search_page(search, page))
                end = page + MAX_LEAD + search->longest;
    }
}

static bool may_hold_copy(const struct space *space, const struct map *map)
{
    size_t count = array_count_up_to(&space->old_memory, start, map->start);
    const struct stub_area *old = count ? &space->old_memory.items[count - 1] : NULL;
    if (map->shared || (old && old->start == map->start && old->end == map->end))
        return false;
    const struct mapping *mapping = space_mapping_at(space, map->start);
    return !mapping || !space_planting_of(space, mapping);
}

void copies_restore(struct space *space, tid_t tid)
{
    AUTO_CLOSE int pagemap = procfs_open(tid, "pagemap", O_RDONLY);
    struct search search = {.space = space, .pagemap = pagemap};
    bool has_marks = false;
    array_each(map, &space->maps) {
        if (pagemap < 0 || !may_hold_copy(space, map))
            continue;
        if (!has_marks) {
            array_each(planting, &space->plantings)
                if (planting->placed.plan && planting->state == PLANTING_PATCHED)
                    add_marks(&search, planting);
            array_sort_by_key(&search.marks);
            has_marks = true;
        }
        search_map(&search, map);
    }
    array_free(&search.marks);
}
