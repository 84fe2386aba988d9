#include "launcher/probes/added_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/kernel.h"
#include "launcher/probes/journal.h"
#include "launcher/rings/arena.h"
#include "launcher/target/arena_file.h"
#include "launcher/target/procfs.h"

/* Room for the libraries that are loaded later, when a seccomp filter may forbid mapping more. */
#define LIBRARY_RESERVE (UINT64_C(16) << 20)

/* AddressSanitizer's shadow starts just below 2 GiB, above an executable that is not PIE. */
#define ASAN_SHADOW_START UINT64_C(0x7fff0000)

#define STUB_ALIGNMENT 64

/* The copy of a patch jumps to the same distance from itself. From this far, it misses the code of
 * libraries, which lies close together, and so the fault comes that lets the copy be repaired. */
#define STUB_DISTANCE MIN(UINT64_C(64) << 20, PLAN_REACH / 4)

/* The arena is larger than the reach of stubs, so it must not lie next to code. This much is left
 * above it for what the program maps. Much more would leave the range that sanitizers allow. */
#define ARENA_DISTANCE (UINT64_C(128) << 30)

static struct error *call_failed(int64_t result, const char *what)
{
    if (result == -EPERM)
        return error_new("a seccomp filter might kill it for the calls that %s", what);
    if (result == -EROFS)
        return error_new(
            "the kernel lets no tracer write its code, as with proc_mem.force_override=never");
    errno = (int)-result;
    return error_errno("it cannot %s", what);
}

/* Takes the top of a gap within `reach`, where the kernel would map too: the nearest below `near`,
 * else the furthest above it, which leaves the heap most room. The stack keeps the gap below it. */
static target_addr choose_gap(const map_list *maps, struct address_range reach, target_addr near,
                              size_t size)
{
    target_addr below = 0, above = 0, gap_start = 0;
    array_each(map, maps) {
        target_addr start = MAX(gap_start, reach.start), end = MIN(map->start, reach.end);
        gap_start = map->end;
        if (strcmp(map->path, "[stack]") == 0)
            break;
        if (start + size <= end)
            *(end <= near ? &below : &above) = end - size;
    }
    return below ? below : above;
}

/* Returns the address, or a negative errno. Without `fd`, it is memory for stubs. */
static int64_t map_in_gap(struct probed_space *space, struct injection *injection,
                          struct address_range reach, target_addr near, size_t size, int64_t fd)
{
    uint64_t access = PROT_READ | (fd < 0 ? PROT_EXEC : PROT_WRITE);
    uint64_t flags =
        MAP_FIXED_NOREPLACE | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED);

    /* The maps may be out of date, since other threads map too. */
    int64_t result = -EEXIST;
    for (unsigned tries = 0; result == -EEXIST && tries < 16; tries++) {
        if (tries)
            space_read_maps(space->target, injection->thread->tid);
        target_addr address = choose_gap(&space->target->maps, reach, near, size);
        if (!address)
            return -ENOMEM;
        if (fd < 0)
            journal_note_area(space->journal, address, address + size);
        result = INJECT_EXPECTING(injection, address, SYS_mmap, address, size, access, flags,
                                  (uint64_t)fd);
    }
    if (result >= 0)
        maps_add(&space->target->maps, (target_addr)result, (target_addr)result + size);
    return result;
}

/* ThreadSanitizer ends a program that has memory outside a few ranges. */
static bool needs_low_arena(const struct probed_space *space)
{
    struct image *executable = space->code->executable->image;
    return SANITIZER_LOW_END &&
           (image_imports(executable, "__tsan_init") || image_export(executable, "__tsan_init"));
}

static struct address_range range_for_arena(const struct probed_space *space, size_t size)
{
    struct address_range range = {PLAN_LOWEST_ADDRESS, UINT64_MAX};
    target_addr highest = choose_gap(&space->target->maps, range, UINT64_MAX, size);
    if (needs_low_arena(space))
        range.end = SANITIZER_LOW_END;
    else if (highest > PLAN_LOWEST_ADDRESS + ARENA_DISTANCE)
        range.end = highest + size - ARENA_DISTANCE;
    return range;
}

static struct error *share_arena(struct probed_space *space, struct injection *injection,
                                 int64_t target_fd, size_t size)
{
    AUTO_FREE char *name = memory_format("fd/%" PRId64, target_fd);
    AUTO_CLOSE int fd = procfs_open(injection->thread->tid, name, O_RDWR);
    if (fd < 0)
        return error_errno("cannot open its memory for events");
    int64_t address =
        map_in_gap(space, injection, range_for_arena(space, size), UINT64_MAX, size, target_fd);
    if (address < 0)
        return call_failed(address, "map memory for events");

    struct error *error =
        arena_create(fd, (target_addr)address, size, &space->prober->drain->arenas, &space->arena);
    if (!error) {
        space->journal = journal_create(space->arena);
        space->arena_mapped = size;
        space->code->has_own_arena = true;
    }
    INJECT_EXPECTING(injection, 0, error ? SYS_munmap : SYS_madvise, (uint64_t)address, size,
                     MADV_DONTDUMP);
    return error;
}

/* It counts as an area for stubs, and is removed with those. */
static struct error *map_directory(struct probed_space *space, struct injection *injection)
{
    struct address_range anywhere = {PLAN_LOWEST_ADDRESS, space->arena->address};
    int64_t address = map_in_gap(space, injection, anywhere, UINT64_MAX, RING_DIRECTORY_SIZE, -1);
    if (address < 0)
        return call_failed(address, "map memory for its threads' rings");
    array_push(
        &space->stub_areas,
        (struct address_range){(target_addr)address, (target_addr)address + RING_DIRECTORY_SIZE});
    space_set_directory(space->target, (target_addr)address);
    /* A fork child has its parent's thread pointer, and its memory may be closed to the launcher.
     */
    int64_t result = INJECT_EXPECTING(injection, 0, SYS_madvise, (uint64_t)address,
                                      RING_DIRECTORY_SIZE, MADV_WIPEONFORK);
    if (result < 0)
        return call_failed(result, "map memory for its threads' rings");
    TRY(added_memory_confirm(injection));
    probed_space_set_miss_flag(space);
    return NULL;
}

struct error *added_memory_map_arena(struct probed_space *space, struct injection *injection)
{
    size_t size = arena_size_for(injection->thread->process->pid, space->prober->drain->arenas,
                                 space->prober->scope->counts_only);
    if (needs_low_arena(space))
        size = MIN(size, SANITIZER_LOW_END / 2);
    if (!size)
        return error_new("the limit on file size or address space leaves no room for events");
    int64_t fd =
        INJECT(injection, SYS_memfd_create, inject_string(injection, ARENA_NAME), MFD_CLOEXEC);
    if (fd < 0)
        return call_failed(fd, "make memory for events");
    struct error *error = share_arena(space, injection, fd, size);
    INJECT_EXPECTING(injection, 0, SYS_close, (uint64_t)fd);
    if (!error && RING_DIRECTORY_SIZE && (error = map_directory(space, injection)))
        added_memory_unmap_all(space, injection);
    if (!error && space->prober->scope->counts_only)
        space->counters =
            counter_space_open(space->prober->drain->replay, space->code, space->arena, NULL);
    return error;
}

struct error *added_memory_add_counters(struct probed_space *space, struct probed_module *probed)
{
    struct placed_plan *placed = &probed->placed;
    if (!space->prober->scope->counts_only ||
        (space->counters ? counter_space_add_module(space->counters, probed->module, placed->bias,
                                                    placed->plan, &placed->first_counter)
                         : !placed->plan))
        return NULL;
    return error_new("the limit on file size or address space leaves no room for counters");
}

/* The range that a group's stubs must lie in. */
static struct address_range reach_of(const struct stub_group *group, target_addr bias)
{
    target_addr low = group->low + bias, high = group->high + bias;
    struct address_range reach = {high > PLAN_REACH + PLAN_LOWEST_ADDRESS
                                      ? page_ceiling(high - PLAN_REACH)
                                      : PLAN_LOWEST_ADDRESS,
                                  page_floor(low + PLAN_REACH)};
    if (high < ASAN_SHADOW_START)
        reach.end = MIN(reach.end, ASAN_SHADOW_START);
    return reach;
}

/* Where the free part of an area starts, as far as this plan's stubs are concerned. */
static target_addr end_of_stubs_in(const struct address_range *area,
                                   const struct placed_plan *placed)
{
    target_addr end = area->start;
    for (size_t i = 0; placed->plan && i < placed->plan->groups.count; i++)
        if (placed->groups_at[i] >= area->start && placed->groups_at[i] < area->end)
            end = MAX(end, placed->groups_at[i] + placed->plan->groups.items[i].size);
    return roundup(end, STUB_ALIGNMENT);
}

static target_addr room_in(const struct probed_space *space, const struct address_range *area,
                           const struct placed_plan *placed, const struct stub_group *group)
{
    target_addr start = end_of_stubs_in(area, placed);
    array_each(probed, &space->modules)
        start = MAX(start, end_of_stubs_in(area, &probed->placed));
    struct address_range reach = reach_of(group, placed->bias);
    return start >= reach.start && start + group->size <= MIN(area->end, reach.end) ? start : 0;
}

static struct error *place_group(struct probed_space *space, struct injection *injection,
                                 struct placed_plan *placed, size_t index, bool is_library)
{
    const struct stub_group *group = &placed->plan->groups.items[index];
    target_addr *start = &placed->groups_at[index];
    array_each(area, &space->stub_areas)
        if (area->start != placed->directory && (*start = room_in(space, area, placed, group)))
            return NULL;

    /* A module with several groups may need all the room that is near it. */
    bool is_alone = placed->plan->groups.count == 1;
    size_t size = page_ceiling(group->size) +
                  (is_library && is_alone && !space->locks_new_memory ? LIBRARY_RESERVE : 0);

    /* An executable that is not PIE has less room below it, but above it the heap must grow. */
    struct address_range reach = reach_of(group, placed->bias), far = reach;
    target_addr low = group->low + placed->bias;
    far.end = MAX(reach.start + size, page_floor(low - MIN(low, STUB_DISTANCE)));
    int64_t result =
        is_library || !is_alone ? -ENOMEM : map_in_gap(space, injection, far, low, size, -1);
    if (result == -ENOMEM && !is_library) {
        /* The heap has no mapping until it is first used. */
        target_addr heap = page_floor(procfs_heap_start(injection->thread->tid));
        struct address_range below_heap = {reach.start, MIN(reach.end, heap)};
        result = map_in_gap(space, injection, below_heap, low, size, -1);
    }
    if (result == -ENOMEM)
        result = map_in_gap(space, injection, reach, low, size, -1);
    if (result < 0)
        return call_failed(result, "map memory for probes within reach of its code");
    *start = (target_addr)result;
    if (space->locks_new_memory)
        INJECT(injection, SYS_munlock, *start, size);
    array_push(&space->stub_areas, (struct address_range){*start, *start + size});
    return NULL;
}

/* Gaps are filled from the top, so the last group goes first. That leaves each of the others the
 * lower room, which is the only one that it may reach. */
struct error *added_memory_find_stub_room(struct probed_space *space, struct injection *injection,
                                          struct placed_plan *placed, bool is_library)
{
    placed->directory = ring_directory_address(space->target->directory);
    for (size_t i = placed->plan->groups.count; i-- > 0;)
        TRY(place_group(space, injection, placed, i, is_library));
    return NULL;
}

struct error *added_memory_confirm(struct injection *injection)
{
    int64_t failure = inject_flush(injection);
    return failure ? call_failed(failure, "map memory for probes") : NULL;
}

void added_memory_note_misses(const struct probed_space *space)
{
    if (ring_directory_has_missed(space->target->directory) ||
        (space->arena && *arena_miss_flag(space->arena)))
        recording_mark_incomplete(
            space->prober->writer,
            "Some calls were not counted: their thread had changed its " RING_REGISTER_NAME
            ", shared it with another, or was in memory that cyglaunch may not write.");
}

void added_memory_unmap_all(struct probed_space *space, struct injection *injection)
{
    added_memory_note_misses(space);
    array_each(area, &space->stub_areas)
        INJECT(injection, SYS_munmap, area->start, area->end - area->start);
    array_free(&space->stub_areas);
    space_set_directory(space->target, 0);
    if (space->arena) {
        /* It goes last: it holds what the next attach needs in order to clean up. */
        INJECT(injection, SYS_munmap, space->arena->address, space->arena_mapped);
        counter_space_close(TAKE(space->counters));
        journal_release(TAKE(space->journal));
        arena_release(TAKE(space->arena));
        space->code->has_own_arena = false;
    }
}
