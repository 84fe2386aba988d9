#include "launcher/leak_check.h"

#include <elf.h>
#include <sched.h>
#include <sys/syscall.h>

bool leak_check_is_runtime(const char *library)
{
    static const char *const PREFIXES[] = {"libasan.", "liblsan.", "libclang_rt.asan"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (strncmp(library, PREFIXES[i], strlen(PREFIXES[i])) == 0)
            return true;
    return false;
}

bool leak_check_comes_with(struct image *executable)
{
    const char *needed;
    for (size_t i = 0; (needed = image_dynamic_string(executable, DT_NEEDED, i)); i++)
        if (leak_check_is_runtime(needed))
            return true;
    return image_symbol(executable, "__lsan_do_leak_check") != 0;
}

void leak_check_at_syscall(struct tracer *tracer, struct thread *thread)
{
    struct space *space = thread->process->space;
    const struct registers *registers = thread_registers(thread);
    if (!space->checks_leaks || registers_syscall(registers) != SYS_clone ||
        !(registers_syscall_argument(registers, 0) & CLONE_UNTRACED))
        return;
    registers_skip_syscall(thread_change_registers(thread));
    registers_repeat_syscall(thread_change_registers(thread), SYS_clone);
    space->fate = SPACE_DETACHED;
    tracer->parking = true;
    AUTO_FREE char *note = memory_format(
        "%s was recorded only until LeakSanitizer's check, which needs ptrace itself.",
        space->executable ? space->executable->path : thread->process->command);
    recording_add_note(tracer->modules.writer, note);
}
