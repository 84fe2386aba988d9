#include "launcher/probes/copies.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "base/sort.h"
#include "launcher/target/pagemap.h"
#include "launcher/target/procfs.h"

/* A copy is found by the first bytes of a jump to a stub, and confirmed by the bytes around it. */
#define MARK_SIZE JUMP_PATCH_SIZE
#define MIN_COPY_SIZE 16

/* How far into a mapping a copy may start: the program may align it, and the kernel merges
 * neighbouring mappings. The whole of a large heap would take seconds to search. */
#define MAX_LEAD (UINT64_C(8) << 20)

/* The most that one round of memcpy's loop moves. Its two pointers get that far out of step. */
#define COPY_ROUND_SIZE 256

/* Some programs often jump to where there is no code on purpose. After this many faults for which
 * no copy was found, none is looked for. */
#define MAX_VAIN_SEARCHES 16

/* The first bytes of a patch, as a search looks for them. */
struct mark {
    uint64_t bytes;
    const struct probed_module *probed;
    const struct patch *patch;
};

/* Bytes in the target that are the same as a stretch of patched code. */
struct match {
    target_addr address, shift;
    const uint8_t *original;
    size_t size;
};

struct search {
    struct probed_space *space;
    int pagemap;
    /* If false, one jump in each page is marked, which finds only copies of whole pages. */
    bool marks_every_jump;
    ARRAY(struct mark) marks; /* By their bytes. */
    bool starts_mark[UINT8_MAX + 1];
    uint64_t longest; /* The size of the largest patched code. */
    uint64_t missed;  /* The bytes that were read since the last find. */
};

/* Older linkers put constants right after the code, and a pointer to one is no sign of a copy. */
static bool is_among_patches(const struct probed_module *probed, target_addr address)
{
    const struct plan *plan = probed->placed.plan;
    link_addr linked = address - probed->placed.bias;
    return plan && linked >= page_floor(plan->patches.items[0].address) &&
           linked < array_last(&plan->patches)->address + PATCH_MAX_SIZE;
}

static bool is_function_pointer(const struct probed_module *probed, target_addr address)
{
    size_t count;
    const struct image_function *functions = image_functions(probed->module->image, &count);
    link_addr linked = address - probed->placed.bias;
    uint32_t function = image_function_at(probed->module->image, linked);
    return page_offset(address) && function != NO_INDEX && functions[function].address == linked;
}

/* Whether `other` may be the second pointer of a memcpy between whole pages. It then moves in step
 * with `address`, or stays at the start of the pages while the copy runs backward. */
static bool is_in_step(target_addr address, target_addr other)
{
    bool is_near = page_offset(address - other + COPY_ROUND_SIZE) <= 2 * COPY_ROUND_SIZE;
    return other >= page_bytes() && (is_near || !page_offset(other));
}

/* Every memcpy keeps its destination and its source in the registers that they came in. */
bool copies_being_made_by(struct probed_thread *thread)
{
    const struct registers *registers = thread_registers(thread->target);
    if (thread->target->group_stopped || registers_syscall(registers) >= 0)
        return false;
    array_each(probed, &thread->space->modules)
        for (unsigned argument = 0; argument < 2; argument++) {
            target_addr address = registers_argument(registers, argument);
            /* A copy passes the start of every function, so such a pointer alone proves nothing. */
            if (is_among_patches(probed, address) &&
                (!is_function_pointer(probed, address) ||
                 is_in_step(address, registers_argument(registers, 1 - argument))))
                return true;
        }
    return false;
}

void copies_note_memory(struct probed_space *space)
{
    space->old_memory.count = 0;
    array_each(map, &space->target->maps)
        array_push(&space->old_memory, (struct address_range){map->start, map->end});
}

static uint64_t mark_at(const uint8_t *bytes)
{
    uint64_t mark = 0;
    memcpy(&mark, bytes, MARK_SIZE);
    return mark;
}

static void add_marks(struct search *search, const struct probed_module *probed)
{
    const struct placed_plan *placed = &probed->placed;
    link_addr unmarked = 0;
    array_each(patch, &placed->plan->patches) {
        if (patch->address < unmarked || patch->size < MARK_SIZE)
            continue;
        uint8_t bytes[PATCH_MAX_SIZE];
        plan_place_patch(placed, patch, bytes);
        array_push(&search->marks, (struct mark){mark_at(bytes), probed, patch});
        search->starts_mark[bytes[0]] = true;
        unmarked = search->marks_every_jump ? 0 : page_floor(patch->address) + page_bytes();
    }
    search->longest = MAX(search->longest, placed->plan->high - placed->plan->low);
}

static void prepare(struct search *search)
{
    if (search->marks.count)
        return;
    array_each(probed, &search->space->modules)
        if (probed->placed.plan && probed->state == PROBES_PATCHED)
            add_marks(search, probed);
    array_sort_by_key(&search->marks);
}

/* The mark's bytes are at `found`. A copy may begin and end anywhere, so this measures how far
 * around them, within the mark's page, the bytes are those of the patched code. */
static struct match match_page(const struct probed_space *space, const struct mark *mark,
                               target_addr found)
{
    const struct placed_plan *placed = &mark->probed->placed;
    const struct patch *patch = mark->patch;
    link_addr page = page_floor(patch->address);
    while (patch > placed->plan->patches.items && patch[-1].address >= page)
        patch--;
    size_t size;
    link_addr start =
        image_bytes_at(mark->probed->module->image, page, &size) ? page : patch->address;
    const uint8_t *original = image_bytes_at(mark->probed->module->image, start, &size);
    size = MIN(size, page + page_bytes() - start);
    uint8_t patched[page_bytes()], live[page_bytes()];
    memcpy(patched, original, size);
    for (; patch <= array_last(&placed->plan->patches) && patch->address < start + size; patch++)
        plan_place_patch(placed, patch, patched + (patch->address - start));

    /* What lies before the copy may not be mapped. */
    size_t low = mark->patch->address - start, high = low, first = 0;
    target_addr copy = found - low;
    size_t length = space_read_some(space->target, copy, live, size);
    if (!length && low > page_offset(found)) {
        first = low - page_offset(found);
        length = first + space_read_some(space->target, copy + first, live + first, size - first);
    }
    while (high < length && live[high] == patched[high])
        high++;
    while (low > first && low < length && live[low - 1] == patched[low - 1])
        low--;
    return (struct match){copy + low, copy - (start + placed->bias), original + low, high - low};
}

/* `bytes` were read at `found`. Many patches can have the same bytes, so the longest match wins.
 * Returns it, or an empty one if nothing was restored. */
static struct match restore_at(const struct search *search, const uint8_t *bytes, target_addr found,
                               size_t min_size)
{
    uint64_t key = mark_at(bytes);
    struct match best = {0};
    for (size_t i = array_count_up_to(&search->marks, bytes, key);
         i-- && search->marks.items[i].bytes == key;) {
        struct match match = match_page(search->space, &search->marks.items[i], found);
        best = match.size > best.size ? match : best;
    }
    bool restored = best.size >= min_size &&
                    space_write(search->space->target, best.address, best.original, best.size);
    return restored ? best : (struct match){0};
}

static bool search_page(const struct search *search, target_addr page)
{
    uint8_t bytes[page_bytes() + MARK_SIZE - 1];
    size_t size = space_read_some(search->space->target, page, bytes, sizeof bytes);
    bool found = false;
    for (size_t at = 0; at + MARK_SIZE <= size; at++) {
        if (!search->starts_mark[bytes[at]])
            continue;
        struct match match = restore_at(search, bytes + at, page + at, MIN_COPY_SIZE);
        found |= match.size > 0;
        at = match.size ? match.address + match.size - 1 - page : at;
    }
    return found;
}

/* Programs move their code as they start, while they have little other data. So all data shares one
 * allowance, or a process with many heaps would stand still for seconds. */
static bool is_worthwhile(const struct search *search)
{
    return search->marks_every_jump || search->missed < MAX_LEAD + search->longest;
}

static bool search_map(struct search *search, const struct map *map)
{
    bool found = false;
    target_addr end = map->start + MAX_LEAD + search->longest;
    for (struct page_run run = {.end = map->start};
         run.end < MIN(end, map->end) && is_worthwhile(search);) {
        run = pagemap_next_written(search->pagemap, run.end, map->end);
        search->missed += run.end - run.start;
        for (target_addr page = run.start; page < run.end; page += page_bytes())
            if (search_page(search, page)) {
                end = page + MAX_LEAD + search->longest;
                search->missed = 0;
                found = true;
            }
    }
    return found;
}

static bool may_hold_copy(const struct probed_space *space, const struct map *map)
{
    size_t count = array_count_up_to(&space->old_memory, start, map->start);
    const struct address_range *old = count ? &space->old_memory.items[count - 1] : NULL;
    if (map->shared || (old && old->start == map->start && old->end == map->end))
        return false;
    const struct mapping *mapping = code_map_find(space->code, map->start);
    return !mapping || !probed_space_module_of(space, mapping);
}

bool copies_restore(struct probed_space *space, tid_t tid, bool only_in_code)
{
    AUTO_CLOSE int pagemap = procfs_open(tid, "pagemap", O_RDONLY);
    struct search in_data = {space, pagemap, .marks_every_jump = false};
    struct search in_code = {space, pagemap, .marks_every_jump = true};
    bool found = false;
    array_each(map, &space->target->maps)
        if (pagemap >= 0 && (map->executable || !only_in_code) && may_hold_copy(space, map)) {
            struct search *search = map->executable ? &in_code : &in_data;
            prepare(search);
            found |= search_map(search, map);
        }
    array_free(&in_data.marks);
    array_free(&in_code.marks);
    return found;
}

/* The place in the unpatched code that the start of the stub at `stub` stands for, or 0. That of a
 * call stub is in the callee, since the call has pushed its return address. */
static target_addr site_of_stub(const struct probed_space *space, target_addr stub)
{
    const struct placed_plan *placed = probed_space_stub_at(space, stub);
    if (!placed)
        return 0;
    const struct plan *plan = placed->plan;
    array_each(patch, &plan->patches)
        if (plan_address_of(placed, patch->stub) == stub)
            return plan->points.items[array_count_up_to(&plan->points, offset, patch->stub) - 1]
                       .original +
                   placed->bias;
    return 0;
}

/* `code` ends with a jump that is at `address` in the target, or with its last bytes. */
static void repair_jump(struct search *search, const uint8_t code[PATCH_MAX_SIZE],
                        target_addr address)
{
    prepare(search);
    for (size_t at = 0; at + MARK_SIZE <= PATCH_MAX_SIZE; at++) {
        struct match match = restore_at(search, code + at, address + at, MARK_SIZE);
        if (match.size)
            array_push(&search->space->copy_shifts, match.shift);
    }
}

static void repair_jumps_in(struct search *search, struct page_run run, target_addr landed)
{
    for (target_addr page = run.start; page < run.end; page += page_bytes()) {
        /* A jump at the very start of the page has a byte before it, too. */
        uint8_t bytes[1 + page_bytes() + PATCH_MAX_SIZE];
        memset(bytes, 0, sizeof bytes);
        size_t size = space_read_some(search->space->target, page, bytes + 1, sizeof bytes - 1);
        size_t end = stub_find_jump(bytes + 1, size, page, landed);
        if (end)
            repair_jump(search, bytes + 1 + end - PATCH_MAX_SIZE, page + end - PATCH_MAX_SIZE);
    }
}

target_addr copies_repair(struct probed_space *space, tid_t tid, target_addr landed)
{
    if (space->vain_searches == MAX_VAIN_SEARCHES)
        return 0;
    code_map_refresh(space->code, tid);
    AUTO_CLOSE int pagemap = procfs_open(tid, "pagemap", O_RDONLY);
    struct search search = {space, pagemap, .marks_every_jump = true};
    array_each(mapping, &space->code->mappings)
        for (struct page_run run = {.end = mapping->start};
             pagemap >= 0 && !probed_space_module_of(space, mapping) && run.end < mapping->end;) {
            run = pagemap_next_written(pagemap, run.end, mapping->end);
            repair_jumps_in(&search, run, landed);
        }
    array_free(&search.marks);

    /* The copy may also have been repaired just now, for another thread. */
    for (size_t i = space->copy_shifts.count; i--;) {
        target_addr shift = space->copy_shifts.items[i];
        target_addr site = site_of_stub(space, landed - shift);
        if (site)
            return site + shift;
    }
    space->vain_searches++;
    return 0;
}
