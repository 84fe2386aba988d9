#include "launcher/modules/watches.h"

#include <sys/syscall.h>

#include "launcher/modules/module.h"

static const char *const LIBC_CALLS[] = {[WATCH_SETRLIMIT] = "setrlimit",
                                         [WATCH_PRLIMIT] = "prlimit",
                                         [WATCH_MLOCKALL] = "mlockall",
                                         [WATCH_PTRACE] = "ptrace"};

static bool may_call_watched(struct image *image)
{
    static const char *const other_ways[] = {"setrlimit64", "prlimit64", "dlopen", "dlsym"};
    bool imports = false;
    for (uint32_t id = WATCH_SETRLIMIT; id < COUNT_OF(LIBC_CALLS); id++)
        imports = imports || image_imports(image, LIBC_CALLS[id]);
    for (size_t i = 0; i < COUNT_OF(other_ways); i++)
        imports = imports || image_imports(image, other_ways[i]);
    return imports;
}

/* Its file has many names: libc.so.6, libc-2.28.so, ld-musl-x86_64.so.1. */
static bool is_c_library(struct image *image)
{
    struct image_name_iterator iterator = {0};
    for (struct image_name name; image_next_export(image, &iterator, &name);)
        if (name.defined && strcmp(name.name, "__libc_start_main") == 0)
            return true;
    return false;
}

/* Only the C library and static executables are searched, as a search reads every name. */
static void watch_libc_calls(struct module *module)
{
    module->may_call_watched = may_call_watched(module->image);
    bool is_static = module->is_executable && !image_interpreter(module->image);
    if (!is_static && !is_c_library(module->image))
        return;
    for (uint32_t id = WATCH_SETRLIMIT; id < COUNT_OF(LIBC_CALLS); id++) {
        link_addr address = image_symbol(module->image, LIBC_CALLS[id]);
        if (address)
            array_push(&module->watches,
                       (struct watch){.address = address, .kind = EVENT_REQUEST, .id = id});
    }
}

void watches_find(const struct modules *modules, struct module *module)
{
    watch_array *watches = &module->watches;
    watches->count = 0;
    link_addr loader = image_symbol(module->image, "_dl_debug_state");
    module->is_loader = loader != 0;
    if (loader || module->is_executable)
        module->loader_state = image_symbol(module->image, "_r_debug");
    if (loader)
        array_push(watches,
                   (struct watch){.address = loader, .kind = EVENT_REQUEST, .id = WATCH_LOADER});
    watch_libc_calls(module);
    if (modules->watch_source.add)
        modules->watch_source.add(modules->watch_source.context, module, watches);
}

uint32_t watches_reserve_ids(struct modules *modules, uint32_t count)
{
    uint32_t first = WATCH_FIRST_RESERVED + modules->reserved_watch_ids;
    modules->reserved_watch_ids += count;
    return first;
}

struct syscall_watch watches_on_syscalls(void)
{
    static const long NUMBERS[] = {SYS_setrlimit, SYS_prlimit64, SYS_mlockall, SYS_ptrace};
    return (struct syscall_watch){
        NUMBERS, COUNT_OF(NUMBERS), .instruction_id = WATCH_SYSCALL_INSTRUCTION,
        .function_id = WATCH_SYSCALL_FUNCTION, .unprotect_id = WATCH_UNPROTECT};
}

struct remote_call watches_read_call(const struct registers *registers, enum watch_id watch)
{
    static const long NUMBERS[] = {[WATCH_SETRLIMIT] = SYS_setrlimit,
                                   [WATCH_PRLIMIT] = SYS_prlimit64,
                                   [WATCH_MLOCKALL] = SYS_mlockall,
                                   [WATCH_PTRACE] = SYS_ptrace};
    unsigned first = watch == WATCH_SYSCALL_FUNCTION;
    struct remote_call call = {watch == WATCH_SYSCALL_INSTRUCTION ? registers_result(registers)
                               : first ? (long)registers_argument(registers, 0)
                                       : NUMBERS[watch],
                               {0}};
    /* A system call takes its first three arguments where a function does. */
    for (unsigned i = 0; i < 3; i++)
        call.arguments[i] = registers_argument(registers, first + i);
    return call;
}

bool watches_are_only_libc_calls(const struct module *module)
{
    array_each(watch, &module->watches)
        if (watch->id < WATCH_SETRLIMIT || watch->id >= COUNT_OF(LIBC_CALLS))
            return false;
    return true;
}
