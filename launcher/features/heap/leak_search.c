#include "launcher/features/heap/leak_search.h"

#include <sys/param.h>
#include <sys/syscall.h>

#include "launcher/features/heap/allocator_traits.h"
#include "launcher/features/heap/epoll_roots.h"
#include "launcher/features/heap/memory_sweep.h"
#include "launcher/features/heap/thread_roots.h"

/* How far before a block an allocator's own pointer to it may point. */
#define MAX_HEADER_BYTES 64

#define NOT_WHOLE "the recording does not cover all of the program's run"
#define UNSEEN_END "a thread ended unseen"

struct leak_search {
    struct heap *heap;
    struct heap_end_record end;
    struct thread_roots roots;
    size_t connected;             /* How many of its threads have had a ring, and have not ended. */
    const struct thread *exiting; /* The one that is in its exit stop, or NULL. */
};

struct leak_search *leak_search_create(struct heap *heap, const struct process *process)
{
    struct leak_search *search = NEW(struct leak_search);
    search->heap = heap;
    search->end = (struct heap_end_record){process->record, .unsearched_because = NOT_WHOLE};
    return search;
}

void leak_search_inherit(struct leak_search *search, const struct leak_search *of_parent,
                         const struct process *parent)
{
    thread_roots_inherit(&search->roots, &of_parent->roots);
    /* Which of the other threads' calls came before the fork is not known. */
    if (parent->thread_count > 1)
        heap_give_up_search(search->heap, "a process was forked from one with several threads");
}

void leak_search_thread_connected(struct leak_search *search, struct thread *thread)
{
    search->connected++;
    if (!heap_layout(search->heap)->obstacle)
        thread_roots_note_start(&search->roots, thread);
}

void leak_search_thread_exiting(struct leak_search *search, struct probed_thread *thread)
{
    long call = registers_syscall(thread_registers(thread->target));
    search->exiting = thread->target;
    search->end.fate = HEAP_EXITED;
    if (heap_layout(search->heap)->obstacle)
        return;
    /* A new thread may be killed before it gets a ring. */
    if (!thread->events->ring && call != SYS_clone && call != SYS_clone3)
        thread_roots_note_unknown(&search->roots, thread->target);
    else if (call == SYS_exit)
        thread_roots_note_end(&search->roots, thread->target);
    else
        thread_roots_keep(&search->roots, thread);
}

void leak_search_thread_ended(struct leak_search *search, const struct thread_events *events)
{
    search->connected -= events->ring != NULL;
    if (TAKE(search->exiting) == events->thread || events->thread->state == THREAD_NEWBORN)
        return;
    thread_roots_note_unknown(&search->roots, events->thread);
    /* The last thread has no exit stop, so there will be no search. */
    if (events->ring && !search->connected)
        search->end.unsearched_because = heap_layout(search->heap)->obstacle ?: UNSEEN_END;
}

void leak_search_process_removed(struct leak_search *search, const struct process *process)
{
    thread_roots_forget(&search->roots, process);
}

/* Then a free was missed, or one allocator hands out parts of another's blocks. */
static bool have_overlap(const block_list *blocks)
{
    array_each(block, blocks) {
        target_addr next = block == array_last(blocks) ? UINT64_MAX : block[1].address;
        if (block->size >= next - block->address + (next != UINT64_MAX))
            return true;
    }
    return false;
}

/* A realloc that is under way may have copied its block to one that is not known yet. Its thread
 * then has the address, so all that such a word points to is taken for a root. */
static void spare_moving_blocks(const block_list *moving, const struct thread_findings *threads,
                                struct block_graph *graph, struct range_set *rootless)
{
    uint64_t size = 0;
    array_each(block, moving) {
        block_graph_add_root(graph, block->address);
        size = MAX(size, block->size + MAX_HEADER_BYTES);
    }
    const word_list *lists[] = {&threads->registers, &threads->innermost};
    for (size_t i = 0; i < COUNT_OF(lists) && size; i++)
        array_each(word, lists[i])
            if (!block_graph_find(graph, *word))
                range_set_remove(rootless, (struct address_range){*word, *word + size});
}

/* The range may have caught a neighbour of the arena. Only that would point to a block's start. */
static void add_exact_roots(struct block_graph *graph, const struct space *space,
                            struct address_range range)
{
    size_t count = (range.end - range.start) / sizeof(uint64_t);
    AUTO_FREE uint64_t *words = memory_alloc(count, sizeof *words);
    space_read_some(space, range.start, words, count * sizeof *words);
    for (size_t i = 0; i < count; i++) {
        const struct block *block = block_graph_find(graph, words[i]);
        if (block && block->address == words[i])
            block_graph_add_root(graph, words[i]);
    }
}

/* Returns NULL, or why the blocks could not be searched. */
static const char *mark_lost(struct leak_search *search, const struct probed_space *space,
                             tid_t tid, const block_list *blocks)
{
    const struct heap_layout *layout = heap_layout(search->heap);
    CLEANUP(thread_findings_free)
    struct thread_findings threads = thread_roots_find(&search->roots, space->code, tid);
    struct allocator_traits traits = allocator_traits_of(space->code, &layout->allocator_memory);
    struct block_graph *graph = block_graph_create(blocks, traits.slack);

    CLEANUP(range_set_free) struct range_set rootless = range_set_copy(&layout->allocator_memory);
    spare_moving_blocks(&layout->moving, &threads, graph, &rootless);
    range_set_add(&rootless, traits.main_arena);
    array_each(range, &threads.unused_stack.ranges)
        range_set_add(&rootless, *range);
    array_each(range, &space->stub_areas)
        range_set_add(&rootless, *range);

    array_each(word, &threads.registers)
        block_graph_add_root(graph, *word);
    if (search->end.fate == HEAP_DETACHED)
        epoll_roots_add(tid, graph);
    add_exact_roots(graph, space->target, traits.main_arena);
    const char *failure = memory_sweep(space->target, tid, &rootless, graph);
    const bool *reached = block_graph_mark(graph);
    for (size_t i = 0; i < blocks->count && !failure; i++)
        if (!reached[i])
            heap_mark_lost(search->heap, blocks->items[i].address);
    block_graph_free(graph);
    return failure;
}

static const char *search_space(struct leak_search *search, const struct probed_space *space,
                                tid_t tid)
{
    /* This brings the heap up to date, which may show an obstacle. */
    bool has_blocks = heap_has_own_blocks(search->heap);
    if (heap_layout(search->heap)->obstacle)
        return heap_layout(search->heap)->obstacle;
    size_t stopped = 0;
    probed_space_each(thread, space) {
        thread_roots_keep(&search->roots, thread);
        stopped++;
    }
    if (stopped > search->connected)
        return NOT_WHOLE;
    if (!has_blocks)
        return NULL;
    if (!thread_roots_are_known(&search->roots))
        return UNSEEN_END;
    code_map_refresh(space->code, tid);
    if (space->code->is_stale)
        return "the program's memory could not be read";
    AUTO_ARRAY block_list blocks = heap_blocks(search->heap);
    return have_overlap(&blocks) ? "some blocks overlap" : mark_lost(search, space, tid, &blocks);
}

void leak_search_run(struct leak_search *search, const struct probed_space *space, tid_t tid)
{
    search->end.fate = space->threads ? HEAP_DETACHED : HEAP_EXITED;
    search->end.unsearched_because = search_space(search, space, tid);
}

struct heap_end_record leak_search_finish(struct leak_search *search, const struct process *last)
{
    struct heap_end_record end = search->end;
    if (last->has_execed)
        end = (struct heap_end_record){end.process, .fate = HEAP_REPLACED,
                                       .unsearched_because = "a process ended in an exec"};
    thread_roots_free(&search->roots);
    free(search);
    return end;
}
