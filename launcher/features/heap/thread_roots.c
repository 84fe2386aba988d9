#include "launcher/features/heap/thread_roots.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "launcher/stacks/backtrace.h"
#include "symbols/eh_frame.h"

#define WORD sizeof(uint64_t)

/* Enough for all vector registers, though not for matrix ones. */
#define VECTOR_WORDS 512

/* An allocator's own frames take up no more. */
#define INNERMOST_WORDS 256

/* A thread's outermost frame is no further than this below its first stack pointer. With no unwind
 * tables, the last frame that can be found is one of the C library's, a little further down. */
#define OUTERMOST_BYTES 32
#define UNTABLED_OUTERMOST_BYTES 256

/* It may also be above, by the routine and argument that it has taken off the stack. */
#define POPPED_BYTES 16

/* A mapping with no access that is larger than this is a reservation, and not a stack's guard. */
#define MAX_GUARD_BYTES (UINT64_C(1) << 20)

/* The system call, the function that runs the handlers, and exit itself. */
#define EXIT_FRAMES 3

/* Where a thread began. */
struct stack_origin {
    target_addr sp;
    tid_t tid;
    bool has_ended;
    /* Then: the words below `sp`, by which the stack is told from later memory at its address. */
    uint64_t top[4];
};

struct last_state {
    const struct process *process;
    bool is_known;
    struct registers registers;
    word_list vectors;
};

void thread_roots_inherit(struct thread_roots *roots, const struct thread_roots *parent)
{
    array_copy(&roots->origins, &parent->origins);
}

void thread_roots_note_start(struct thread_roots *roots, struct thread *thread)
{
    /* A child process starts in the middle of a stack. */
    if (thread->tid == thread->process->pid && roots->origins.count)
        return;
    struct stack_origin fresh = {registers_sp(thread_registers(thread)), .tid = thread->tid};
    array_each(origin, &roots->origins)
        if (origin->sp == fresh.sp) {
            *origin = fresh;
            return;
        }
    array_push(&roots->origins, fresh);
}

static bool read_top(const struct space *space, struct stack_origin *origin)
{
    return space_read(space, origin->sp - sizeof origin->top, origin->top, sizeof origin->top);
}

void thread_roots_note_end(struct thread_roots *roots, const struct thread *thread)
{
    array_each(origin, &roots->origins)
        if (origin->tid == thread->tid && !origin->has_ended) {
            origin->has_ended = true;
            if (!read_top(thread->process->space, origin))
                memset(origin->top, 0, sizeof origin->top);
        }
}

void thread_roots_keep(struct thread_roots *roots, struct probed_thread *thread)
{
    struct stub_departure departure;
    probed_thread_leave_stub(thread, false, &departure);
    struct last_state state = {thread->target->process,
                               .registers = *thread_registers(thread->target)};
    struct iovec vectors = {array_extend(&state.vectors, VECTOR_WORDS), VECTOR_WORDS * WORD};
    /* A machine that lacks this set has no such registers. A dead thread has none at all. */
    bool has_vectors =
        ptrace(PTRACE_GETREGSET, thread->target->tid, (long)VECTOR_REGISTER_SET, &vectors) == 0;
    state.vectors.count = has_vectors ? vectors.iov_len / WORD : 0;
    state.is_known = has_vectors || errno != ESRCH;
    array_push(&roots->states, state);
}

void thread_roots_note_unknown(struct thread_roots *roots, const struct thread *thread)
{
    array_push(&roots->states, (struct last_state){.process = thread->process});
}

void thread_roots_forget(struct thread_roots *roots, const struct process *process)
{
    size_t kept = 0;
    array_each(state, &roots->states)
        if (state->process == process)
            array_free(&state->vectors);
        else
            roots->states.items[kept++] = *state;
    roots->states.count = kept;
}

bool thread_roots_are_known(const struct thread_roots *roots)
{
    array_each(state, &roots->states)
        if (!state->is_known)
            return false;
    return true;
}

/* A thread whose stack could be followed to its end. */
struct unwound_thread {
    struct address_range origins; /* Where it may have begun. */
    target_addr lowest_used;      /* On the stack that it began on. */
};

struct finder {
    struct code_map *code;
    tid_t tid;
    struct backtrace backtrace;
    ARRAY(struct unwound_thread) unwound;
    struct thread_findings findings;
};

static const struct fde *fde_of(const struct finder *finder, const struct unwind_frame *frame,
                                const struct module **module)
{
    target_addr pc = unwind_frame_address(frame);
    const struct mapping *mapping = code_map_find(finder->code, pc);
    *module = mapping ? mapping->module : NULL;
    return *module ? eh_frame_fde_at(mapping->module->image, pc - mapping->bias) : NULL;
}

/* How many of the innermost frames are those of exit, with no handler of the program among them. */
static size_t count_exit_frames(const struct finder *finder)
{
    const unwind_frames *frames = &finder->backtrace.frames;
    for (size_t i = 0; i < MIN(frames->count, EXIT_FRAMES); i++) {
        const struct module *module;
        /* Only with tables does a step restore all that a function has saved. */
        const struct fde *fde = fde_of(finder, &frames->items[i], &module);
        if (!fde)
            return 0;
        if (fde->start ==
            (module->is_executable ? image_symbol : image_export)(module->image, "exit"))
            return i + 1;
    }
    return 0;
}

/* The frames of exit lie where the program's last functions had theirs, and leave many of those
 * words as they were. So the thread counts as it stood when it called exit, and it has no further
 * use for the registers that a call may change. Returns its stack pointer then. */
static target_addr add_exiting_thread(struct finder *finder, const struct registers *registers)
{
    struct backtrace *backtrace = &finder->backtrace;
    size_t left = count_exit_frames(finder);
    backtrace_copy(backtrace, finder->code, finder->tid, registers, 0);
    while (left && backtrace_step(backtrace))
        left--;
    struct frame_registers caller = left ? frame_registers_of(registers) : backtrace->registers;
    for (unsigned number = 0; number < DWARF_REGISTER_COUNT; number++)
        if (UINT64_C(1) << number & DWARF_CALLEE_SAVED)
            array_push(&finder->findings.registers, caller.values[number]);
    return frame_sp(&caller);
}

/* Returns the lowest address that it may be using on its present stack. */
static target_addr add_interrupted_thread(struct finder *finder, const struct last_state *state)
{
    struct thread_findings *findings = &finder->findings;
    memcpy(array_extend(&findings->registers, sizeof state->registers / WORD), &state->registers,
           sizeof state->registers);
    array_append(&findings->registers, state->vectors.items, state->vectors.count);
    target_addr lowest = (registers_sp(&state->registers) - RED_ZONE) & -WORD;
    uint64_t words[INNERMOST_WORDS];
    size_t count = space_read_some(finder->code->space, lowest, words, sizeof words) / WORD;
    array_append(&findings->innermost, words, count);
    return lowest;
}

static void add_thread(struct finder *finder, const struct last_state *state)
{
    struct backtrace *backtrace = &finder->backtrace;
    backtrace_copy(backtrace, finder->code, finder->tid, &state->registers, 0);
    bool is_whole = backtrace_unwind(backtrace);
    target_addr outermost_sp = frame_sp(&backtrace->registers);
    target_addr lowest = registers_syscall(&state->registers) == SYS_exit_group
                             ? add_exiting_thread(finder, &state->registers)
                             : add_interrupted_thread(finder, state);
    const struct map *stack = maps_find(&finder->code->space->maps, outermost_sp);
    const struct unwind_frame *outermost = array_last(&backtrace->frames);
    bool is_fiber = outermost->interrupted;
    if (!is_whole || !stack || is_fiber)
        return;
    /* A handler's stack may be a local array of the code that the signal has interrupted. */
    lowest = lowest - stack->start < stack->end - stack->start ? lowest : outermost_sp;
    array_each(frame, &backtrace->frames)
        if (frame->signal_frame && frame->cfa >= stack->start)
            lowest = MIN(lowest, frame->cfa - RED_ZONE);
    const struct module *module;
    uint64_t reach =
        fde_of(finder, outermost, &module) ? OUTERMOST_BYTES : UNTABLED_OUTERMOST_BYTES;
    array_push(&finder->unwound, (struct unwound_thread){
                                     {outermost_sp - POPPED_BYTES, outermost_sp + reach}, lowest});
}

/* Where the use of the stack that begins at `origin` ends: 0 if that is unknown, and UINT64_MAX if
 * the stack is gone. */
static target_addr lowest_used(const struct finder *finder, const struct stack_origin *origin)
{
    if (origin->has_ended) {
        static const uint64_t zeros[COUNT_OF(origin->top)];
        struct stack_origin now = *origin;
        bool is_same = read_top(finder->code->space, &now) &&
                       !memcmp(now.top, origin->top, sizeof now.top) &&
                       memcmp(now.top, zeros, sizeof zeros) != 0;
        return is_same ? origin->sp : UINT64_MAX;
    }
    target_addr lowest = 0;
    array_each(thread, &finder->unwound)
        if (origin->sp >= thread->origins.start && origin->sp <= thread->origins.end)
            lowest = lowest ? MIN(lowest, thread->lowest_used) : thread->lowest_used;
    return lowest;
}

/* The kernel joins a stack with any memory above it. Only a guard shows where it ends below. */
static bool starts_with_stack(const map_list *maps, const struct map *map)
{
    const struct map *below = map > maps->items ? map - 1 : NULL;
    return !strcmp(map->path, "[stack]") ||
           (below && !map->inode && !below->inode && !below->readable && below->end == map->start &&
            below->end - below->start <= MAX_GUARD_BYTES);
}

static void find_unused_stacks(struct finder *finder, const struct thread_roots *roots)
{
    const map_list *maps = &finder->code->space->maps;
    AUTO_FREE target_addr *lowest = memory_alloc(maps->count, sizeof *lowest);
    memset(lowest, 0xff, maps->count * sizeof *lowest);
    array_each(origin, &roots->origins) {
        const struct map *map = maps_find(maps, origin->sp - 1);
        if (map) {
            target_addr used = lowest_used(finder, origin);
            lowest[map - maps->items] = MIN(lowest[map - maps->items], used);
        }
    }
    for (size_t i = 0; i < maps->count; i++)
        if (lowest[i] != UINT64_MAX && starts_with_stack(maps, &maps->items[i]))
            range_set_add(&finder->findings.unused_stack,
                          (struct address_range){maps->items[i].start, lowest[i] & -WORD});
}

struct thread_findings thread_roots_find(const struct thread_roots *roots, struct code_map *code,
                                         tid_t tid)
{
    struct finder finder = {code, .tid = tid};
    array_each(state, &roots->states)
        add_thread(&finder, state);
    find_unused_stacks(&finder, roots);
    backtrace_free(&finder.backtrace);
    array_free(&finder.unwound);
    return finder.findings;
}

void thread_findings_free(struct thread_findings *findings)
{
    array_free(&findings->registers);
    array_free(&findings->innermost);
    range_set_free(&findings->unused_stack);
}

void thread_roots_free(struct thread_roots *roots)
{
    array_each(state, &roots->states)
        array_free(&state->vectors);
    array_free(&roots->states);
    array_free(&roots->origins);
}
