#include "launcher/probes/lost_probes.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "launcher/modules/code_map.h"
#include "launcher/probes/patch.h"

/* The check takes about 20 ns for each patch. A shell forks many children that end at once, and
 * would be slowed by it, so a child is checked only if it has lived for fifty times that long. */
#define MIN_LIFE_PER_PATCH_NS 1000

static const struct module *find_damaged(struct space *space, uint64_t max_patches)
{
    array_each(planting, &space->plantings) {
        const struct plan *plan = planting->placed.plan;
        if (plan && planting->state == PLANTING_PATCHED && planting->module->in_scope &&
            plan->patches.count <= max_patches && !patch_sites_are_intact(space, &planting->placed))
            return planting->module;
    }
    return NULL;
}

static void check(struct tracer *tracer, const struct thread *thread, uint64_t max_patches)
{
    struct space *space = thread->process->space;
    const struct module *module = find_damaged(space, max_patches);
    if (!module)
        return;
    /* It may only be a library that is being unloaded. */
    code_map_refresh(space->code, thread->tid);
    if (space_forget_unmapped(space) && !(module = find_damaged(space, max_patches)))
        return;
    AUTO_FREE char *why = memory_format("The program replaced code of %s that held probes, so "
                                        "later calls of that code were not counted.",
                                        module->path);
    recording_mark_incomplete(tracer->modules.writer, why);
}

void lost_probes_check(struct tracer *tracer, const struct thread *any)
{
    if (!any->process->unwanted)
        check(tracer, any, UINT64_MAX);
}

void lost_probes_check_at_exit(struct tracer *tracer, struct thread *thread)
{
    struct space *space = thread->process->space;
    if (!space->probed || space->users > 1 || space->has_ended ||
        (thread->process->thread_count > 1 &&
         registers_syscall(thread_registers(thread)) == SYS_exit))
        return;
    space->has_ended = true;
    check(tracer, thread, (clock_now_ns() - space->forked_ns) / MIN_LIFE_PER_PATCH_NS);
}
