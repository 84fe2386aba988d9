#include "launcher/modules/ptrace_users.h"

#include <elf.h>
#include <string.h>
#include <sys/syscall.h>

#include "arch/abi.h"

static bool has_prefix(const char *name, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

bool ptrace_users_include_library(const char *name)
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

bool ptrace_users_include_executable(struct image *executable)
{
    const char *needed;
    for (size_t i = 0; (needed = image_dynamic_string(executable, DT_NEEDED, i)); i++)
        if (ptrace_users_include_library(needed))
            return true;
    return image_imports(executable, "ptrace") || has_ptrace_wrapper(executable) ||
           image_symbol(executable, "__lsan_do_leak_check");
}
