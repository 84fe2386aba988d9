#include "launcher/features/heap/heap_profiler.h"

#include "launcher/features/heap/allocator_calls.h"
#include "launcher/features/heap/allocators.h"
#include "launcher/features/heap/heap_clock.h"
#include "launcher/features/heap/leak_search.h"

struct profiled_space {
    const struct space *space;
    unsigned process_count;
    struct sites sites;
    struct leak_search *search;
    UT_hash_handle hh; /* By space. */
};

struct heap_profiler {
    struct recording_writer *writer;
    struct run_record *run;
    const struct replay *replay;
    uint32_t first_watch_id;
    struct bounded_tree stacks;
    struct profiled_space *spaces;
};

static struct profiled_space *space_of(const struct heap_profiler *profiler,
                                       const struct process *process)
{
    struct profiled_space *profiled;
    HASH_FIND_PTR(profiler->spaces, &process->space, profiled);
    return profiled;
}

static void add_watches(void *state, const struct module *module, watch_array *watches)
{
    const struct heap_profiler *profiler = state;
    allocators_watch(module->image, !module->is_own, profiler->first_watch_id, watches);
}

static void note_missing(void *state, const struct module *module)
{
    const struct heap_profiler *profiler = state;
    allocators_note_missing(module, profiler->first_watch_id, profiler->writer);
}

/* The figures of a space are recorded under its first process. */
static void add_process(void *state, const struct process *process, const struct code_map *code)
{
    struct heap_profiler *profiler = state;
    struct profiled_space *profiled = space_of(profiler, process);
    if (!profiled) {
        profiled = NEW(struct profiled_space);
        profiled->space = process->space;
        profiled->sites =
            (struct sites){.heap = heap_create(profiler->writer, process->record, NULL),
                           .code = code,
                           .tree = &profiler->stacks,
                           .first_watch_id = profiler->first_watch_id};
        sites_forget_addresses(&profiled->sites);
        profiled->search = leak_search_create(profiled->sites.heap, process);
        HASH_ADD_PTR(profiler->spaces, space, profiled);
    }
    profiled->process_count++;
}

static void inherit(void *state, const struct process *child, const struct process *parent)
{
    if (child->space == parent->space || child->unwanted)
        return;
    heap_inherit(space_of(state, child)->sites.heap, space_of(state, parent)->sites.heap);
    leak_search_inherit(space_of(state, child)->search, space_of(state, parent)->search, parent);
}

static void remove_process(void *state, const struct process *process)
{
    struct heap_profiler *profiler = state;
    struct profiled_space *profiled = space_of(profiler, process);
    leak_search_process_removed(profiled->search, process);
    if (--profiled->process_count)
        return;
    HASH_DEL(profiler->spaces, profiled);
    struct heap_end_record end = leak_search_finish(profiled->search, process);
    end.ns = replay_now_ns(profiler->replay);
    heap_finish(profiled->sites.heap);
    recording_add_heap_end(profiler->writer, &end);
    sites_free(&profiled->sites);
    free(profiled);
}

/* While there were no probes, any block may have been freed and any library unloaded. */
static void start_afresh(void *state, const struct process *process)
{
    const struct heap_profiler *profiler = state;
    struct sites *sites = &space_of(profiler, process)->sites;
    uint64_t now_ns = replay_now_ns(profiler->replay);
    heap_set_time(sites->heap, (struct time_span){now_ns, now_ns});
    heap_forget_blocks(sites->heap);
    sites_forget_addresses(sites);
}

/* While there is a loader, an allocator may yet be loaded. */
static void look_for_allocator(void *state, const struct probed_space *space)
{
    struct heap_profiler *profiler = state;
    bool found = false, may_come = false;
    array_each(probed, &space->modules) {
        found |=
            probed->placed.plan && allocators_are_probed(probed->module, profiler->first_watch_id);
        may_come |= probed->module->is_loader;
    }
    profiler->run->allocator_found |= found;
    if (found || may_come)
        return;
    AUTO_FREE char *note = memory_format(
        "%s has no allocator that is known by name, so its allocations are not recorded.",
        space->code->executable->path);
    recording_add_note(profiler->writer, note);
}

static void follow_thread(void *state, struct thread_events *events)
{
    struct profiled_space *profiled = space_of(state, events->thread->process);
    allocator_calls_follow(events->shadow, &profiled->sites);
    heap_clock_follow(events->shadow, profiled->sites.heap);
    leak_search_thread_connected(profiled->search, events->thread);
}

static void thread_exiting(void *state, struct probed_thread *thread)
{
    leak_search_thread_exiting(space_of(state, thread->target->process)->search, thread);
}

static void thread_ended(void *state, struct thread_events *events)
{
    leak_search_thread_ended(space_of(state, events->thread->process)->search, events);
}

static void search_for_leaks(void *state, const struct probed_space *space,
                             const struct thread *stopped)
{
    leak_search_run(space_of(state, stopped->process)->search, space, stopped->tid);
}

static void checkpoint(void *state)
{
    const struct heap_profiler *profiler = state;
    for (struct profiled_space *each = profiler->spaces; each; each = each->hh.next)
        heap_checkpoint(each->sites.heap);
}

static void finish(void *state)
{
    struct heap_profiler *profiler = state;
    stack_tree_clear(&profiler->stacks.tree);
    free(profiler);
}

struct feature heap_profiler_create(struct frame_writer out, const struct replay *replay,
                                    struct run_record *run)
{
    static const struct feature_calls CALLS = {
        .add_watches = add_watches,
        .module_planned = note_missing,
        .process_added = add_process,
        .process_forked = inherit,
        .process_removed = remove_process,
        .probes_coming = start_afresh,
        .probes_written = look_for_allocator,
        .thread_connected = follow_thread,
        .thread_exiting = thread_exiting,
        .thread_ended = thread_ended,
        .space_ending = search_for_leaks,
        .checkpoint = checkpoint,
        .finish = finish,
    };
    struct heap_profiler *profiler = NEW(struct heap_profiler);
    *profiler = (struct heap_profiler){.writer = out.writer,
                                       .run = run,
                                       .replay = replay,
                                       .first_watch_id =
                                           watches_reserve_ids(out.modules, ALLOCATOR_ROLE_COUNT),
                                       .stacks.tree.out = out};
    run->heap = true;
    return (struct feature){&CALLS, profiler};
}
