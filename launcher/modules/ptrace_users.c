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

static bool has_leak_checker(struct image *executable)
{
    return image_symbol(executable, "__lsan_do_leak_check");
}

/* The table of functions is read, since it has Go's names even in a stripped program. */
static void add_named(address_array *wrappers, struct image *image, const char *prefix)
{
    size_t count;
    const struct image_function *functions = image_functions(image, &count);
    for (size_t i = 0; i < count; i++)
        if (functions[i].symbol && has_prefix(functions[i].symbol, &prefix, 1))
            array_push(wrappers, functions[i].address);
}

static void add_callers_of(address_array *wrappers, struct image *image, long number)
{
    size_t count;
    for (const struct image_segment *segment = image_segments(image, &count); count--; segment++) {
        const uint8_t *at = segment->bytes, *end = at + segment->file_size;
        for (; segment->executable && (at = abi_find_call(at, end, number)); at++) {
            link_addr address = segment->address + (link_addr)(at - segment->bytes);
            uint32_t function = image_function_at(image, address);
            array_push(wrappers, function == NO_INDEX
                                     ? address
                                     : image_functions(image, &(size_t){0})[function].address);
        }
    }
}

/* A static program has a wrapper for ptrace only if it uses it. */
static address_array ptrace_wrappers(struct image *executable)
{
    address_array wrappers = {0};
    if (image_is_go(executable)) {
        add_named(&wrappers, executable, "syscall.ptrace");
        add_named(&wrappers, executable, "golang.org/x/sys/unix.ptrace");
    } else if (!image_interpreter(executable)) {
        add_callers_of(&wrappers, executable, SYS_ptrace);
    }
    return wrappers;
}

bool ptrace_users_include_executable(struct image *executable)
{
    const char *needed;
    for (size_t i = 0; (needed = image_dynamic_string(executable, DT_NEEDED, i)); i++)
        if (ptrace_users_include_library(needed))
            return true;
    AUTO_ARRAY address_array wrappers = ptrace_wrappers(executable);
    return wrappers.count || image_imports(executable, "ptrace") || has_leak_checker(executable);
}

address_array ptrace_users_wrappers(struct image *image, const char *name)
{
    bool is_library = ptrace_users_include_library(name);
    address_array wrappers = is_library ? (address_array){0} : ptrace_wrappers(image);
    size_t found = wrappers.count;
    if (is_library || has_leak_checker(image))
        add_callers_of(&wrappers, image, SYS_clone);
    else if (image_is_go(image))
        add_named(&wrappers, image,
                  "syscall.forkAndExecInChild"); /* Its child asks to be traced. */
    else
        return wrappers;
    if (wrappers.count == found)
        array_push(&wrappers, 0);
    return wrappers;
}
