#include "launcher/transparency/guards.h"

#include <sys/param.h>

#include "launcher/transparency/forbidden_ticks.h"
#include "launcher/transparency/memory_limits.h"
#include "launcher/transparency/other_tracers.h"
#include "launcher/transparency/own_trap.h"
#include "launcher/transparency/probe_faults.h"
#include "launcher/transparency/signal_storm.h"

/* Any member may be NULL. guards.h says when each is called. */
struct guard {
    void (*at_stop)(struct guarded_thread *thread, struct stop stop);
    void (*at_rest)(struct guarded_thread *thread);
    bool (*absorbs_signal)(struct guarded_thread *thread, const siginfo_t *info);
    int (*signal_after_absorbing)(struct guarded_thread *thread, const siginfo_t *info);
    void (*before_delivery)(struct guarded_thread *thread, const siginfo_t *info);
    void (*after_syscall)(struct guarded_thread *thread);
    void (*before_resume)(struct guarded_thread *thread);
    bool (*needs_rest)(const struct guarded_thread *thread);
    bool (*needs_syscall_stops)(const struct guarded_thread *thread);
    uint64_t (*deadline)(const struct guarded_thread *thread);
};

/* They are called in this order. */
static const struct guard GUARDS[] = {
    {
        .at_rest = own_trap_at_rest,
        .absorbs_signal = own_trap_take_breakpoint,
        .signal_after_absorbing = own_trap_after_breakpoint,
        .before_delivery = own_trap_before_delivery,
        .after_syscall = own_trap_after_syscall,
        .needs_rest = own_trap_needs_rest,
        .needs_syscall_stops = own_trap_is_at_risk,
    },
    {.absorbs_signal = probe_faults_absorb},
    {.absorbs_signal = forbidden_ticks_take_fault},
    {
        .at_stop = storm_at_stop,
        .before_delivery = storm_at_signal,
        .before_resume = storm_before_resume,
        .needs_syscall_stops = storm_is_following,
        .deadline = storm_deadline,
    },
    {
        .after_syscall = other_tracers_after_syscall,
        .before_resume = other_tracers_before_resume,
        .needs_syscall_stops = other_tracers_may_come,
    },
    {
        .at_rest = memory_limits_at_rest,
        .after_syscall = memory_limits_after_syscall,
        .needs_rest = memory_limits_needs_rest,
        .needs_syscall_stops = memory_limits_is_locking,
    },
};

#define each_guard_with(guard, member)                                                             \
    for (const struct guard *guard = GUARDS; guard < GUARDS + COUNT_OF(GUARDS); guard++)           \
        if (guard->member)

void guards_init(struct guarded_thread *thread, struct probed_thread *probed,
                 struct trap_action *trap)
{
    *thread = (struct guarded_thread){probed, probed->target, probed->space, .trap = trap};
}

void guards_free(struct guarded_thread *thread)
{
    free(thread->storm);
}

void guards_at_stop(struct guarded_thread *thread, struct stop stop)
{
    each_guard_with(guard, at_stop)
        guard->at_stop(thread, stop);
}

void guards_at_rest(struct guarded_thread *thread)
{
    each_guard_with(guard, at_rest)
        if (thread->target->state == THREAD_STOPPED)
            guard->at_rest(thread);
}

bool guards_absorb_signal(struct guarded_thread *thread, const siginfo_t *info, int *resume_with)
{
    each_guard_with(guard, absorbs_signal)
        if (guard->absorbs_signal(thread, info)) {
            *resume_with =
                guard->signal_after_absorbing ? guard->signal_after_absorbing(thread, info) : 0;
            return true;
        }
    return false;
}

void guards_before_delivery(struct guarded_thread *thread, const siginfo_t *info)
{
    each_guard_with(guard, before_delivery)
        guard->before_delivery(thread, info);
}

void guards_after_syscall(struct guarded_thread *thread)
{
    each_guard_with(guard, after_syscall)
        guard->after_syscall(thread);
}

struct resume_needs guards_before_resume(struct guarded_thread *thread)
{
    struct resume_needs needs = {0};
    each_guard_with(guard, before_resume)
        guard->before_resume(thread);
    each_guard_with(guard, needs_rest)
        needs.rest |= guard->needs_rest(thread);
    each_guard_with(guard, needs_syscall_stops)
        needs.syscall_stops |= guard->needs_syscall_stops(thread);
    return needs;
}

uint64_t guards_deadline(const struct guarded_thread *thread)
{
    uint64_t earliest = UINT64_MAX;
    each_guard_with(guard, deadline) {
        uint64_t deadline = guard->deadline(thread);
        earliest = MIN(earliest, deadline);
    }
    return earliest;
}
