#include "launcher/attach/leftovers.h"

#include <sys/syscall.h>

#include "arch/signal_frame.h"
#include "launcher/attach/in_progress.h"
#include "launcher/attach/journal.h"
#include "launcher/probes/patch.h"
#include "launcher/target/inject.h"
#include "launcher/target/procfs.h"

#define ARENA_PATH "/memfd:" ARENA_NAME " (deleted)"

typedef ARRAY(struct stub_area) area_list;

static bool is_old_arena(const struct space *space, const struct map *map)
{
    return strcmp(map->path, ARENA_PATH) == 0 &&
           !(space->arena && space->arena->address + map->offset == map->start);
}

static bool is_arena_descriptor(tid_t tid, int fd)
{
    AUTO_FREE char *link = memory_format("/proc/%d/fd/%d", tid, fd);
    char path[sizeof ARENA_PATH + 1] = "";
    return readlink(link, path, sizeof path - 1) > 0 && strcmp(path, ARENA_PATH) == 0;
}

/* It is open only for the three calls that make an arena. */
static int find_arena_descriptor(tid_t tid)
{
    AUTO_ARRAY number_list fds = procfs_list(tid, "fd");
    array_each(fd, &fds)
        if (is_arena_descriptor(tid, *fd))
            return *fd;
    return -1;
}

bool leftovers_find(struct space *space, tid_t tid)
{
    space->leftover_fd = find_arena_descriptor(tid);
    space->has_leftovers = space->leftover_fd >= 0;
    array_each(map, &space->maps)
        space->has_leftovers |= is_old_arena(space, map);
    return space->has_leftovers;
}

/* An area is noted before it is mapped, so the launcher may never have got to it. */
static bool is_still_stub_area(const struct space *space, struct stub_area area)
{
    const struct map *map = maps_find(&space->maps, area.start);
    return map && area.start < area.end && area.end <= map->end && map->executable &&
           !map->writable && !map->inode && !*map->path;
}

static bool inject_holds(struct space *space, target_addr pc)
{
    struct remote_code code;
    target_addr address = inject_find_stale_code(space, &code);
    return address && pc - address < sizeof code;
}

static bool holds(const area_list *areas, target_addr address)
{
    array_each(area, areas)
        if (address >= area->start && address < area->end)
            return true;
    return false;
}

/* A thread on an island must be in its stub before the island goes. */
static target_addr take_jump_to_stub(struct space *space, const area_list *areas, target_addr pc)
{
    uint8_t code[PATCH_MAX_SIZE] = {0};
    space_read_some(space, pc, code, sizeof code);
    target_addr target = stub_jump_target(code, pc);
    return !holds(areas, pc) && holds(areas, target) ? target : pc;
}

/* Returns whether the thread, or a handler's way back, is in a stub. */
static bool settle_thread(struct thread *thread, const area_list *areas,
                          struct backtrace *backtrace)
{
    struct space *space = thread->process->space;
    target_addr pc = take_jump_to_stub(space, areas, registers_pc(thread_registers(thread)));
    registers_set_pc(thread_change_registers(thread), pc);
    thread_write_registers(thread);

    /* Nor may it be in the code that restores it from an injected call, which is about to be
     * reused. */
    if (holds(areas, pc) || inject_holds(space, pc))
        return true;
    AUTO_ARRAY address_array frames = in_progress_signal_frames(thread, backtrace);
    bool in_stub = false;
    array_each(frame, &frames) {
        if (!space_read(space, *frame + SIGNAL_FRAME_PC, &pc, sizeof pc))
            continue;
        pc = take_jump_to_stub(space, areas, pc);
        space_write(space, *frame + SIGNAL_FRAME_PC, &pc, sizeof pc);
        in_stub |= holds(areas, pc) || inject_holds(space, pc);
    }
    return in_stub;
}

static void restore_sites(struct space *space, target_addr arena, const struct journal *journal)
{
    uint64_t offset = journal->newest_entry, inode;
    for (struct plan plan; journal_read_patches(space, arena, &offset, &inode, &plan);
         array_free(&plan.patches))
        array_each(mapping, &space->mappings)
            if (mapping->loaded && mapping->module->key.inode == inode)
                patch_restore_sites(space, &(struct planting){mapping->module,
                                                              .placed = {&plan, mapping->bias, 0}});
}

static void unmap(struct tracer *tracer, struct thread *any, const area_list *areas,
                  const area_list *arenas)
{
    struct space *space = any->process->space;
    tracer_each_in(thread, tracer, space)
        if (holds(arenas, registers_ring(thread_registers(thread)))) {
            registers_set_ring(thread_change_registers(thread), 0);
            thread_write_registers(thread);
        }
    INJECTION(injection, any, false);
    if (space->leftover_fd >= 0 && is_arena_descriptor(any->tid, space->leftover_fd))
        INJECT(&injection, SYS_close, (uint64_t)space->leftover_fd);
    array_each(area, areas)
        INJECT(&injection, SYS_munmap, area->start, area->end - area->start);
    array_each(arena, arenas)
        INJECT(&injection, SYS_munmap, arena->start, arena->end - arena->start);
}

bool leftovers_remove(struct tracer *tracer, struct thread *any)
{
    struct space *space = any->process->space;
    space_refresh(space, any->tid);
    AUTO_ARRAY area_list arenas = {0};
    AUTO_ARRAY area_list areas = {0};
    struct journal journal;
    array_each(map, &space->maps) {
        if (!is_old_arena(space, map))
            continue;
        array_push(&arenas, (struct stub_area){map->start, map->end});
        for (size_t i = journal_read(space, map->start, &journal) ? journal.area_count : 0; i--;) {
            struct stub_area area = {journal.areas[i].start, journal.areas[i].end};
            if (is_still_stub_area(space, area))
                array_push(&areas, area);
        }
    }

    CLEANUP(backtrace_free) struct backtrace backtrace = {0};
    bool busy = false;
    tracer_each_in(thread, tracer, space)
        busy |= settle_thread(thread, &areas, &backtrace);
    array_each(arena, &arenas)
        if (journal_read(space, arena->start, &journal))
            restore_sites(space, arena->start, &journal);
    if (busy)
        return false;
    unmap(tracer, any, &areas, &arenas);
    space_refresh(space, any->tid);
    space->has_leftovers = false;
    return true;
}
