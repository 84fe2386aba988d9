#include "launcher/transparency/memory_limits.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "launcher/target/inject.h"
#include "launcher/target/procfs.h"

/* A program that locks its memory may watch its own size. This has room for some 700 threads. */
#define LOCKED_ARENA_SIZE (UINT64_C(128) << 20)

static void shrink_arena(struct guarded_thread *thread, size_t allowed)
{
    struct probed_space *space = thread->space;
    if (allowed >= space->arena_mapped)
        return;
    arena_shrink(space->arena, allowed);
    size_t kept = space->arena->usable;
    INJECTION(injection, thread->target, false);
    if (kept < space->arena_mapped && INJECT(&injection, SYS_munmap, space->arena->address + kept,
                                             space->arena_mapped - kept) == 0)
        space->arena_mapped = kept;
}

static uint64_t added_bytes(const struct probed_space *space)
{
    uint64_t bytes = space->arena_mapped;
    array_each(area, &space->stub_areas)
        bytes += area->end - area->start;
    return bytes;
}

/* The capability counts only in the first user namespace, which maps every id to itself. */
static bool may_lock_freely(tid_t tid, const char *status)
{
    AUTO_FREE char *ids = procfs_read(tid, "uid_map", NULL);
    return procfs_field(status, "CapEff", 16, 0) >> CAP_IPC_LOCK & 1 &&
           (!ids || strstr(ids, " 4294967295"));
}

/* The kernel compares the limit with the size of all mappings. Returns how much of it the program's
 * own leave over, or UINT64_MAX if the outcome does not depend on the launcher's. */
static uint64_t room_to_lock(const struct guarded_thread *thread)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    prlimit(thread->target->process->pid, RLIMIT_MEMLOCK, NULL, &limit);
    AUTO_FREE char *status = procfs_read(thread->target->tid, "status", NULL);
    uint64_t own = procfs_field(status, "VmSize", 10, 0) * 1024 - added_bytes(thread->space);
    return own > limit.rlim_cur || may_lock_freely(thread->target->tid, status)
               ? UINT64_MAX
               : limit.rlim_cur - own;
}

static void before_lock(struct guarded_thread *thread, uint64_t flags)
{
    struct probed_space *space = thread->space;
    space->locks_new_memory = flags & MCL_FUTURE;
    if (!(flags & MCL_CURRENT))
        return;
    uint64_t room = room_to_lock(thread), stubs = added_bytes(space) - space->arena_mapped;
    shrink_arena(thread, MIN(LOCKED_ARENA_SIZE, room - MIN(room, stubs)));
    thread->locks_memory = added_bytes(space) <= room;
    if (!thread->locks_memory)
        pending_change_give_up(space, CHANGE_REMOVE,
                               "Counting stopped when %s called mlockall: its limit on locked "
                               "memory (ulimit -l) leaves "
                               "no room for probes.",
                               space->code->executable->path);
}

/* Each size is tried once, since a seccomp filter may refuse the call that unmaps. */
static void fit_limit(struct guarded_thread *thread, uint64_t limit)
{
    const struct probed_space *space = thread->space;
    if (!space->arena)
        return;
    size_t allowed = MAX(limit / ARENA_ADDRESS_SPACE_SHARE, space->arena->used);
    if (allowed >= space->arena_mapped ||
        (thread->arena_allowed && allowed >= thread->arena_allowed))
        return;
    thread->arena_allowed = allowed;
    thread->must_shrink_arena = true;
    if (thread->target->state == THREAD_RUNNING)
        thread_interrupt(thread->target);
}

void memory_limits_look(struct guarded_thread *thread)
{
    struct rlimit limit;
    if (thread->space->arena && prlimit(thread->target->tid, RLIMIT_AS, NULL, &limit) == 0)
        fit_limit(thread, limit.rlim_cur);
}

/* In a pid namespace, an id that seems to be another's may be the caller's own. */
static void before_limit(struct guarded_thread *thread, struct guarded_thread *named,
                         uint64_t resource, target_addr new_limit)
{
    struct rlimit limit;
    if ((int)resource != RLIMIT_AS ||
        !space_read(thread->space->target, new_limit, &limit, sizeof limit))
        return;
    fit_limit(thread, limit.rlim_cur);
    if (named)
        fit_limit(named, limit.rlim_cur);
}

void memory_limits_at_call(struct guarded_thread *thread, struct remote_call call,
                           struct guarded_thread *named)
{
    if (call.number == SYS_mlockall)
        before_lock(thread, call.arguments[0]);
    else if (call.number == SYS_setrlimit)
        before_limit(thread, NULL, call.arguments[0], call.arguments[1]);
    else if (call.number == SYS_prlimit64)
        before_limit(thread, named, call.arguments[1], call.arguments[2]);
}

bool memory_limits_is_locking(const struct guarded_thread *thread)
{
    return thread->locks_memory;
}

void memory_limits_after_syscall(struct guarded_thread *thread)
{
    if (thread->locks_memory)
        thread_interrupt(thread->target);
}

bool memory_limits_needs_rest(const struct guarded_thread *thread)
{
    return thread->must_shrink_arena;
}

void memory_limits_at_rest(struct guarded_thread *thread)
{
    const struct probed_space *space = thread->space;
    if (thread->must_shrink_arena && space->arena)
        shrink_arena(thread, thread->arena_allowed);
    thread->must_shrink_arena = false;

    if (!thread->locks_memory || thread->target->state != THREAD_STOPPED ||
        registers_syscall(thread_registers(thread->target)) != SYS_mlockall)
        return;
    thread->locks_memory = false;
    if (!space->arena)
        return;
    INJECTION(injection, thread->target, false);
    INJECT(&injection, SYS_munlock, space->arena->address, space->arena_mapped);
    array_each(area, &space->stub_areas)
        INJECT(&injection, SYS_munlock, area->start, area->end - area->start);
}
