#include "launcher/features/values/vouching.h"

#include <sys/syscall.h>

#include "base/kernel.h"
#include "launcher/target/space.h"

/* Since Linux 6.13. */
#define ADVICE_GUARD_INSTALL 102

/* The C library's own calls go through these too, as when free gives memory back. A change is
 * counted when it is complete, so that no range can be vouched for between the count and the
 * change. */
static const char *const CHANGE_MAPPINGS[] = {"mmap",          "munmap",   "mremap", "mprotect",
                                              "pkey_mprotect", "brk",      "shmat",  "shmdt",
                                              "truncate",      "ftruncate"};

/* These are called too often to count every call, and their arguments are known only at the entry.
 */
static const struct {
    const char *name;
    struct watch_filter filter;
} MAY_CHANGE_MAPPINGS[] = {
    {"syscall",
     {.argument = 0, .value_count = 3, .values = {SYS_munmap, SYS_mprotect, SYS_mremap}}},
    {"syscall", {.argument = 0, .value_count = 2, .values = {SYS_mmap, SYS_brk}}},
    {"madvise", {.argument = 2, .value_count = 1, .values = {ADVICE_GUARD_INSTALL}}},
};

static void add_watch(const struct module *module, const char *name, struct watch watch,
                      watch_array *watches)
{
    watch.address = image_symbol(module->image, name);
    watch.id = WATCH_VALUES;
    watch.value_id = value_id(FORM_WORDS, 0, 0);
    watch.action = WATCH_FETCHES;
    watch.fetch.kind = FETCH_NOTE_CHANGE;
    if (watch.address)
        array_push(watches, watch);
}

/* The shared C library is the one in which the launcher has found setrlimit to watch. */
static bool may_hold_c_library(const struct module *module, const watch_array *watches)
{
    array_each(watch, watches)
        if (watch->action == WATCH_REQUESTS && watch->id == WATCH_SETRLIMIT)
            return true;
    return module->is_executable && !image_interpreter(module->image);
}

/* The loader makes its own system calls, and then calls _dl_debug_state. */
void vouching_watch_changes(const struct module *module, watch_array *watches)
{
    if (module->is_loader)
        add_watch(module, "_dl_debug_state", (struct watch){0}, watches);
    if (!may_hold_c_library(module, watches))
        return;
    for (size_t i = 0; i < COUNT_OF(CHANGE_MAPPINGS); i++)
        add_watch(module, CHANGE_MAPPINGS[i], (struct watch){.captures = CAPTURE_RESULT}, watches);
    for (size_t i = 0; i < COUNT_OF(MAY_CHANGE_MAPPINGS); i++)
        add_watch(module, MAY_CHANGE_MAPPINGS[i].name,
                  (struct watch){.filter = MAY_CHANGE_MAPPINGS[i].filter}, watches);
}

static bool can_read(const struct space *space, target_addr address)
{
    uint8_t byte;
    return space_read(space, address, &byte, sizeof byte);
}

/* The pages of a mapping that lie past the end of its file raise SIGBUS, and the kernel's own
 * mappings may have holes. Anonymous memory is not tried, since that would give it pages. */
static target_addr readable_end(const struct space *space, const struct map *map)
{
    bool is_anonymous = !map->inode && strncmp(map->path, "[v", 2) != 0;
    if (!map->readable)
        return map->start;
    if (is_anonymous || can_read(space, map->end - 1))
        return map->end;
    target_addr low = map->start, high = map->end - page_bytes();
    while (low < high) {
        target_addr middle = page_floor(low + (high - low) / 2);
        if (can_read(space, middle))
            low = middle + page_bytes();
        else
            high = middle;
    }
    return low;
}

/* The readable memory around `address`, from the start of its mapping. A string may run on into the
 * mappings that follow. */
static struct vouched_range range_around(const struct thread *thread, target_addr address)
{
    const struct space *space = thread->process->space;
    CLEANUP(maps_free) map_list maps = {0};
    const struct map *map = maps_read(&maps, thread->tid) ? maps_find(&maps, address) : NULL;
    struct vouched_range range = {map ? map->start : 0, map ? map->start : 0};
    for (; map && map < maps.items + maps.count && map->start == range.end; map++)
        range.end = readable_end(space, map);
    if (address < range.end)
        return range;
    /* Only its page, since the memory nearby may be mapped in ways that are not counted. */
    return (struct vouched_range){page_floor(address),
                                  (page_floor(address) + page_bytes()) | RANGE_UNREADABLE};
}

void vouching_answer(struct thread_events *events)
{
    if (events->ring)
        ring_vouch(events->ring, range_around(events->thread, ring_asked_about(events->ring)));
}
