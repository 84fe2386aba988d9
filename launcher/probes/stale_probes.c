#include "launcher/probes/stale_probes.h"

#include <sys/syscall.h>

#include "launcher/probes/journal.h"
#include "launcher/probes/patch.h"
#include "launcher/probes/stub_set.h"
#include "launcher/target/arena_file.h"
#include "launcher/target/inject.h"
#include "launcher/target/procfs.h"

typedef ARRAY(struct address_range) area_list;

struct stale {
    area_list arenas, stub_areas;
    struct stub_set stubs;
};

struct stale_injection {
    struct remote_code code;
    target_addr address;
};

static void stale_free(struct stale *stale)
{
    array_each(placed, &stale->stubs.plans)
        plan_free((struct plan *)placed->plan);
    array_free(&stale->stubs.plans);
    array_free(&stale->arenas);
    array_free(&stale->stub_areas);
}

static bool is_stale_arena(const struct probed_space *space, const struct map *map)
{
    return strcmp(map->path, ARENA_PATH) == 0 &&
           !(space->arena && space->arena->address + map->offset == map->start);
}

/* It is open only for the few calls that make an arena. Returns -1 if there is none. */
static int find_arena_descriptor(tid_t tid)
{
    AUTO_ARRAY number_list fds = procfs_list(tid, "fd");
    array_each(fd, &fds) {
        AUTO_FREE char *link = memory_format("/proc/%d/fd/%d", tid, *fd);
        char path[sizeof ARENA_PATH + 1] = "";
        if (readlink(link, path, sizeof path - 1) > 0 && strcmp(path, ARENA_PATH) == 0)
            return *fd;
    }
    return -1;
}

/* A thread may still be in the dead launcher's last call, which can open, map or unmap at any
 * moment. But the code for that call stays until a launcher removes it. */
bool stale_probes_exist(struct probed_space *space)
{
    struct remote_code code;
    bool exist = inject_find_stale_code(space->target, &code);
    array_each(map, &space->target->maps)
        exist |= is_stale_arena(space, map);
    return exist;
}

static void move_all(struct probed_space *space, registers_mover *move, void *mover_context)
{
    contexts_move(space->target, move, mover_context);
    probed_space_each(thread, space) {
        move(mover_context, thread_change_registers(thread->target));
        thread_write_registers(thread->target);
    }
}

static bool is_in_injection(const struct stale_injection *injection,
                            const struct registers *registers)
{
    return registers_pc(registers) - injection->address < sizeof injection->code;
}

static void leave_injection(void *injection, struct registers *registers)
{
    if (is_in_injection(injection, registers))
        remote_code_leave(&((struct stale_injection *)injection)->code, registers);
}

/* The mask goes back first, while the thread still has the code that would put it back. A context
 * has the right mask already, since no signal arrives under the other. */
static void end_injection(struct probed_space *space)
{
    struct stale_injection injection;
    injection.address = inject_find_stale_code(space->target, &injection.code);
    if (!injection.address)
        return;
    probed_space_each(thread, space) {
        struct registers registers = *thread_registers(thread->target);
        if (is_in_injection(&injection, &registers))
            thread_set_signal_mask(thread->target, remote_code_leave(&injection.code, &registers));
    }
    move_all(space, leave_injection, &injection);
}

static bool holds(const area_list *areas, target_addr address)
{
    array_each(area, areas)
        if (address >= area->start && address < area->end)
            return true;
    return false;
}

/* An area is noted before it is mapped, so the launcher may never have got to it. */
static bool is_still_stub_area(const struct probed_space *space, struct address_range area)
{
    const struct map *map = maps_find(&space->target->maps, area.start);
    return map && area.start < area.end && area.end <= map->end && map->executable &&
           !map->writable && !map->inode && !*map->path;
}

static struct error *read_journal(struct probed_space *space, target_addr arena,
                                  struct stale *stale)
{
    struct journal_header journal;
    if (!journal_read(space->target, arena, &journal))
        return error_new("it has the probes of a killed cyglaunch of another version; attach once "
                         "with that version to remove them");
    for (size_t i = 0; i < journal.area_count; i++) {
        struct address_range area = {journal.areas[i].start, journal.areas[i].end};
        if (is_still_stub_area(space, area))
            array_push(&stale->stub_areas, area);
    }
    uint64_t offset = journal.newest_entry;
    for (struct placed_plan placed; journal_read_plan(space->target, arena, &offset, &placed);)
        if (placed.plan)
            array_push(&stale->stubs.plans, placed);
    return NULL;
}

/* In this order the program is valid after every step. */
static struct error *restore_code(struct probed_space *space, struct stale *stale)
{
    move_all(space, stub_set_leave_island, &stale->stubs);
    array_each(placed, &stale->stubs.plans)
        if (!patch_restore_sites(space->target, placed))
            return error_errno("the probes of a killed cyglaunch cannot be removed");
    move_all(space, stub_set_leave_stub, &stale->stubs);
    probed_space_each(thread, space)
        if (holds(&stale->stub_areas, registers_pc(thread_registers(thread->target))))
            return error_new("a thread cannot be taken out of the probes of a killed cyglaunch");
    probed_space_each(thread, space)
        if (holds(&stale->arenas, registers_ring(thread_registers(thread->target)))) {
            registers_set_ring(thread_change_registers(thread->target), 0);
            thread_write_registers(thread->target);
        }
    return NULL;
}

/* The arenas go last, since their journals tell where the rest is. */
static void unmap(struct probed_thread *any, const struct stale *stale)
{
    int fd = find_arena_descriptor(any->target->tid);
    INJECTION(injection, any->target, false);
    if (fd >= 0)
        INJECT(&injection, SYS_close, (uint64_t)fd);
    array_each(area, &stale->stub_areas)
        INJECT(&injection, SYS_munmap, area->start, area->end - area->start);
    array_each(arena, &stale->arenas)
        INJECT(&injection, SYS_munmap, arena->start, arena->end - arena->start);
}

struct error *stale_probes_remove(struct probed_thread *any)
{
    struct probed_space *space = any->space;
    code_map_refresh(space->code, any->target->tid);
    end_injection(space);

    CLEANUP(stale_free) struct stale stale = {.stubs.space = space->target};
    array_each(map, &space->target->maps) {
        if (!is_stale_arena(space, map))
            continue;
        array_push(&stale.arenas, (struct address_range){map->start, map->end});
        if (map->offset == 0)
            TRY(read_journal(space, map->start, &stale));
    }
    TRY(restore_code(space, &stale));
    unmap(any, &stale);
    inject_restore_vdso(space->target);
    code_map_refresh(space->code, any->target->tid);
    return NULL;
}
