#include "launcher/hiding/memory_limits.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include "launcher/rings/arena.h"
#include "launcher/target/inject.h"

/* Locked pages are real memory. This has room for the rings of some 700 threads. */
#define LOCKED_ARENA_SIZE (UINT64_C(128) << 20)

static size_t size_allowed(struct thread *thread, enum watch_id watch)
{
    if (watch == WATCH_MLOCKALL)
        return LOCKED_ARENA_SIZE;
    const struct registers *registers = thread_registers(thread);
    unsigned first = watch == WATCH_PRLIMIT;
    struct rlimit limit;
    if ((int)registers_argument(registers, first) != RLIMIT_AS ||
        !space_read(thread->process->space, registers_argument(registers, first + 1), &limit,
                    sizeof limit))
        return SIZE_MAX;
    return limit.rlim_cur / ARENA_ADDRESS_SPACE_SHARE;
}

void memory_limits_at_call(struct thread *thread, enum watch_id watch)
{
    struct space *space = thread->process->space;
    size_t allowed = size_allowed(thread, watch);
    if (allowed >= space->arena_mapped)
        return;
    arena_shrink(space->arena, allowed);
    size_t kept = space->arena->usable;
    INJECTION(injection, thread, false);
    if (INJECT(&injection, SYS_munmap, space->arena->address + kept, space->arena_mapped - kept) ==
        0)
        space->arena_mapped = kept;
}
