#include "launcher/features/heap/heap_profiler.h"

#include "launcher/features/heap/allocator_calls.h"
#include "launcher/features/heap/leak_search.h"
#include "launcher/features/heap/unseen_memory.h"

/* How often the memory of each process is compared with its allocations. */
#define LOOK_INTERVAL_NS 500000000

struct profiled_space {
    const struct space *space;
    unsigned process_count;
    struct kinds kinds;
    struct unseen_memory unseen;
    struct leak_search *search;
    UT_hash_handle hh; /* By space. */
};

struct heap_profiler {
    struct recording_writer *writer;
    struct run_record *run;
    const struct replay *replay;
    named_allocator_list named;
    struct allocators allocators;
    struct bounded_tree stacks;
    struct profiled_space *spaces;
    uint64_t look_due_ns;
};

static struct profiled_space *find_space(const struct heap_profiler *profiler,
                                         const struct space *space)
{
    struct profiled_space *profiled;
    HASH_FIND_PTR(profiler->spaces, &space, profiled);
    return profiled;
}

static struct profiled_space *space_of(const struct heap_profiler *profiler,
                                       const struct process *process)
{
    return find_space(profiler, process->space);
}

static void add_watches(void *state, const struct module *module, watch_array *watches)
{
    struct heap_profiler *profiler = state;
    allocators_watch(&profiler->allocators, module, watches);
}

static void note_missing(void *state, const struct module *module)
{
    const struct heap_profiler *profiler = state;
    allocators_note_missing(&profiler->allocators, module);
}

/* The figures of a space are recorded under its first process. */
static void add_process(void *state, const struct process *process, const struct code_map *code)
{
    struct heap_profiler *profiler = state;
    struct profiled_space *profiled = space_of(profiler, process);
    if (!profiled) {
        profiled = NEW(struct profiled_space);
        profiled->space = process->space;
        profiled->kinds =
            kinds_create(&profiler->allocators, &profiler->stacks, code, process->record);
        unseen_memory_begin(&profiled->unseen, process->pid);
        profiled->search = leak_search_create(kinds_heap(&profiled->kinds, KIND_HEAP), process);
        HASH_ADD_PTR(profiler->spaces, space, profiled);
    }
    profiled->process_count++;
}

static void inherit(void *state, const struct process *child, const struct process *parent)
{
    struct profiled_space *copy = space_of(state, child), *original = space_of(state, parent);
    if (copy == original || child->unwanted)
        return;
    kinds_inherit(&copy->kinds, &original->kinds);
    leak_search_inherit(copy->search, original->search, parent);
    copy->unseen.is_watched = original->unseen.is_watched;
}

static void remove_process(void *state, const struct process *process)
{
    struct heap_profiler *profiler = state;
    struct profiled_space *profiled = space_of(profiler, process);
    leak_search_process_removed(profiled->search, process);
    if (--profiled->process_count)
        return;
    HASH_DEL(profiler->spaces, profiled);
    unseen_memory_report(&profiled->unseen, &profiled->kinds);
    struct heap_end_record end = leak_search_finish(profiled->search, process);
    end.ns = replay_now_ns(profiler->replay);
    kinds_finish(&profiled->kinds);
    recording_add_heap_end(profiler->writer, &end);
    free(profiled);
}

/* While there were no probes, any block may have been freed and any library unloaded. */
static void start_afresh(void *state, const struct process *process)
{
    const struct heap_profiler *profiler = state;
    struct profiled_space *profiled = space_of(profiler, process);
    uint64_t now_ns = replay_now_ns(profiler->replay);
    kinds_set_time(&profiled->kinds, (struct time_span){now_ns, now_ns});
    kinds_forget_blocks(&profiled->kinds);
    kinds_forget_addresses(&profiled->kinds);
    unseen_memory_begin(&profiled->unseen, process->pid);
}

/* While there is a loader, an allocator may yet be loaded. */
static void look_for_allocator(void *state, const struct probed_space *space)
{
    struct heap_profiler *profiler = state;
    struct profiled_space *profiled = find_space(profiler, space->target);
    bool found = false, may_come = false;
    array_each(probed, &space->modules) {
        found |= probed->placed.plan &&
                 allocators_are_probed(probed->module, profiler->allocators.first_id);
        may_come |= probed->module->is_loader;
        if (allocators_have_gap(&profiler->allocators, probed->module, probed->placed.plan))
            heap_give_up_search(kinds_heap(&profiled->kinds, KIND_HEAP),
                                "an allocator could not be probed in full");
    }
    profiler->run->allocator_found |= found;
    profiled->unseen.is_watched = found;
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
    allocator_calls_follow(events->shadow, &profiled->kinds);
    leak_search_thread_connected(profiled->search, events->thread);
}

static void thread_exiting(void *state, struct probed_thread *thread)
{
    leak_search_thread_exiting(space_of(state, thread->target->process)->search, thread);
}

static void thread_ended(void *state, struct thread_events *events)
{
    struct profiled_space *profiled = space_of(state, events->thread->process);
    leak_search_thread_ended(profiled->search, events);
    if (events->shadow)
        unseen_memory_look(&profiled->unseen, events->thread->tid, &profiled->kinds);
}

static void search_for_leaks(void *state, const struct probed_space *space,
                             const struct thread *stopped)
{
    leak_search_run(space_of(state, stopped->process)->search, space, stopped->tid);
}

static uint64_t look_at_memory(void *state, uint64_t now_ns)
{
    struct heap_profiler *profiler = state;
    if (now_ns < profiler->look_due_ns)
        return profiler->look_due_ns;
    for (struct profiled_space *each = profiler->spaces; each; each = each->hh.next)
        unseen_memory_look(&each->unseen, each->unseen.pid, &each->kinds);
    return profiler->look_due_ns = now_ns + LOOK_INTERVAL_NS;
}

/* Memory has grown unseen in the pause, and is measured anew when the probes are back. */
static void await_probes(void *state)
{
    const struct heap_profiler *profiler = state;
    for (struct profiled_space *each = profiler->spaces; each; each = each->hh.next)
        each->unseen.is_watched = false;
}

static void checkpoint(void *state)
{
    const struct heap_profiler *profiler = state;
    for (struct profiled_space *each = profiler->spaces; each; each = each->hh.next)
        kinds_checkpoint(&each->kinds);
}

static void finish(void *state)
{
    struct heap_profiler *profiler = state;
    allocators_finish(&profiler->allocators);
    named_allocators_free(&profiler->named);
    stack_tree_clear(&profiler->stacks.tree);
    free(profiler);
}

struct feature heap_profiler_create(struct frame_writer out, const struct replay *replay,
                                    struct run_record *run, const char *const *allocators,
                                    size_t count)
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
        .tick = look_at_memory,
        .recording_resumed = await_probes,
        .checkpoint = checkpoint,
        .finish = finish,
    };
    struct heap_profiler *profiler = NEW(struct heap_profiler);
    *profiler = (struct heap_profiler){
        .writer = out.writer, .run = run, .replay = replay, .stacks.tree.out = out};
    error_free(named_allocators_read(allocators, count, &profiler->named));
    profiler->allocators = allocators_create(out.modules, &profiler->named);
    run->heap = true;
    return (struct feature){&CALLS, profiler};
}
