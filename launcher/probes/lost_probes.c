#include "launcher/probes/lost_probes.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "launcher/probes/patch.h"

/* The check takes about 20 ns for each patch. A shell forks many children that end at once, and
 * would be slowed by it, so a child is checked only if it has lived for fifty times that long. */
#define MIN_LIFE_PER_PATCH_NS 1000

static const struct module *find_damaged(struct probed_space *space, uint64_t max_patches)
{
    array_each(probed, &space->modules) {
        const struct plan *plan = probed->placed.plan;
        if (plan && probed->state == PROBES_PATCHED && probed->module->in_scope &&
            plan->patches.count <= max_patches &&
            !patch_sites_are_intact(space->target, &probed->placed))
            return probed->module;
    }
    return NULL;
}

static void check(const struct probed_thread *thread, uint64_t max_patches)
{
    struct probed_space *space = thread->space;
    const struct module *module = find_damaged(space, max_patches);
    if (!module)
        return;
    /* It may only be a library that is being unloaded. */
    code_map_refresh(space->code, thread->target->tid);
    if (probed_space_forget_unmapped(space) && !(module = find_damaged(space, max_patches)))
        return;
    AUTO_FREE char *why = memory_format("The program replaced code of %s that held probes, so "
                                        "later calls of that code were not counted.",
                                        module->path);
    recording_mark_incomplete(space->prober->writer, why);
}

void lost_probes_check(const struct probed_thread *any)
{
    if (!any->target->process->unwanted)
        check(any, UINT64_MAX);
}

void lost_probes_check_at_exit(struct probed_thread *thread)
{
    struct probed_space *space = thread->space;
    if (!space->active || space->target->users > 1 || space->has_ended ||
        (thread->target->process->thread_count > 1 &&
         registers_syscall(thread_registers(thread->target)) == SYS_exit))
        return;
    space->has_ended = true;
    check(thread, (clock_now_ns() - space->forked_ns) / MIN_LIFE_PER_PATCH_NS);
}
