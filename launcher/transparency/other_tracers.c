#include "launcher/transparency/other_tracers.h"

#include <elf.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "arch/abi.h"
#include "launcher/probes/withdraw.h"

static bool has_prefix(const char *name, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

bool other_tracers_include_library(const char *name)
{
    static const char *const PREFIXES[] = {"libasan.", "liblsan.", "libclang_rt.asan"};
    return has_prefix(name, PREFIXES, COUNT_OF(PREFIXES));
}

/* The table of functions is read, since it has Go's names even in a stripped program. */
static bool has_go_wrapper(struct image *executable)
{
    static const char *const PREFIXES[] = {"syscall.ptrace", "golang.org/x/sys/unix.ptrace"};
    size_t count;
    const struct image_function *functions = image_functions(executable, &count);
    for (size_t i = 0; i < count; i++)
        if (functions[i].symbol && has_prefix(functions[i].symbol, PREFIXES, COUNT_OF(PREFIXES)))
            return true;
    return false;
}

/* A static program has a wrapper for ptrace only if it uses it. */
static bool has_ptrace_wrapper(struct image *executable)
{
    if (image_is_go(executable))
        return has_go_wrapper(executable);
    size_t count;
    const struct image_segment *segments = image_segments(executable, &count);
    for (size_t i = 0; i < count && !image_interpreter(executable); i++)
        if (segments[i].executable &&
            abi_code_makes_call(segments[i].bytes, segments[i].file_size, SYS_ptrace))
            return true;
    return false;
}

bool other_tracers_include_executable(struct image *executable)
{
    const char *needed;
    for (size_t i = 0; (needed = image_dynamic_string(executable, DT_NEEDED, i)); i++)
        if (other_tracers_include_library(needed))
            return true;
    return image_imports(executable, "ptrace") || has_ptrace_wrapper(executable) ||
           image_symbol(executable, "__lsan_do_leak_check");
}

/* The thread that the call is about to need untraced, or NULL. */
static struct thread *claimed_by_call(const struct tracer *tracer, struct thread *thread)
{
    const struct registers *registers = thread_registers(thread);
    uint64_t first = registers_syscall_argument(registers, 0);
    if (registers_syscall(registers) == SYS_clone)
        return first & CLONE_UNTRACED ? thread : NULL;
    if (registers_syscall(registers) != SYS_ptrace)
        return NULL;
    if (first == PTRACE_ATTACH || first == PTRACE_SEIZE)
        return tracer_find(tracer, (tid_t)registers_syscall_argument(registers, 1));
    return first == PTRACE_TRACEME ? thread : NULL;
}

static void note_leaving(struct tracer *tracer, const struct process *process)
{
    AUTO_FREE char *note = memory_format(
        "A process of %s was recorded only until LeakSanitizer or a debugger needed to trace it.",
        process->space->executable ? process->space->executable->path : process->command);
    recording_mark_incomplete(tracer->modules.writer, note);
}

bool other_tracers_at_syscall(struct tracer *tracer, struct thread *thread)
{
    struct thread *claimed =
        thread->process->space->has_rival ? claimed_by_call(tracer, thread) : NULL;
    if (!claimed || claimed->state == THREAD_EXITING)
        return true;
    struct space *space = claimed->process->space;
    if (space->fate != SPACE_DETACHED)
        note_leaving(tracer, claimed->process);

    /* The probes are its parent's too, so they stay. */
    if (claimed == thread && thread->vforked) {
        if (space->probed)
            registers_set_ring(thread_change_registers(thread),
                               arena_discarding_ring(space->arena));
        withdraw_thread(tracer, thread);
        return false;
    }

    /* The caller keeps coming back here until the launcher has let go. */
    struct registers *registers = thread_change_registers(thread);
    thread->postponed_call = registers_syscall(registers);
    registers_repeat_syscall(registers, thread->postponed_call);
    registers_skip_syscall(registers);
    space->fate = SPACE_DETACHED;
    tracer->parking = true;
    return true;
}

/* A seccomp filter sees a skipped call too. One that refuses unknown calls, as a container's does,
 * has put its error where the call's number was. */
void other_tracers_after_syscall(struct thread *thread)
{
    if (thread->postponed_call)
        registers_set_result(thread_change_registers(thread), thread->postponed_call);
    thread->postponed_call = 0;
}

void other_tracers_before_ptrace(struct thread *thread)
{
    thread->process->space->has_rival = true;
}
