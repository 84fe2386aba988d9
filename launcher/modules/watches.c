#include "launcher/modules/watches.h"

#include <elf.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "launcher/modules/module.h"
#include "launcher/modules/ptrace_users.h"

#define FIRST_LIBC_CALL WATCH_SETRLIMIT

/* Both in the order of their ids. clone is not looked for by number, since every fork is one. */
static const char *const LIBC_NAMES[] = {"setrlimit", "prlimit", "mlockall", "ptrace", "clone"};
static const long LIBC_NUMBERS[] = {SYS_setrlimit, SYS_prlimit64, SYS_mlockall, SYS_ptrace};

/* In the same order. Each request is a stop, and most of these calls are of no concern. */
static const struct watch_filter LIBC_FILTERS[COUNT_OF(LIBC_NAMES)] = {
    {.argument = 0, .value_count = 1, .values = {RLIMIT_AS}},
    {.argument = 1, .value_count = 1, .values = {RLIMIT_AS}},
    {0},
    {.argument = 0, .value_count = 3, .values = {PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE}},
    {.argument = 2, .bits = CLONE_UNTRACED},
};

static bool is_libc_call(uint32_t id)
{
    return id - FIRST_LIBC_CALL < COUNT_OF(LIBC_NAMES);
}

static bool may_call_watched(struct image *image)
{
    static const char *const other_ways[] = {"setrlimit64", "prlimit64", "dlopen", "dlsym"};
    bool imports = false;
    for (uint32_t id = FIRST_LIBC_CALL; is_libc_call(id); id++)
        imports = imports || image_imports(image, LIBC_NAMES[id - FIRST_LIBC_CALL]);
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
static void watch_libc_calls(const struct scope *scope, struct module *module)
{
    module->may_call_watched = may_call_watched(module->image);
    bool is_static = module->is_executable && !image_interpreter(module->image);
    if (!is_static && !is_c_library(module->image))
        return;
    for (uint32_t id = FIRST_LIBC_CALL; is_libc_call(id); id++) {
        /* Many programs have a function of their own that is called clone. */
        const char *name =
            is_static && id == WATCH_CLONE ? "__clone" : LIBC_NAMES[id - FIRST_LIBC_CALL];
        link_addr address = image_symbol(module->image, name);
        if (address)
            array_push(&module->watches,
                       (struct watch){.address = address,
                                      .action = WATCH_REQUESTS,
                                      .id = id,
                                      .filter = LIBC_FILTERS[id - FIRST_LIBC_CALL]});
    }
    link_addr exec =
        scope->outlives_launcher && geteuid() != 0 ? image_symbol(module->image, "execve") : 0;
    if (exec)
        array_push(&module->watches,
                   (struct watch){.address = exec, .action = WATCH_REQUESTS, .id = WATCH_EXEC});
}

/* The table of functions is read, since it has Go's names even in a stripped program. Which of
 * these make the call themselves, and which are inlined, differs between versions and machines. */
static void watch_go_limits(struct module *module)
{
    static const struct {
        const char *name;
        enum watch_id id;
    } WRAPPERS[] = {{"syscall.Setrlimit", WATCH_GO_SETRLIMIT},
                    {"syscall.setrlimit", WATCH_GO_SETRLIMIT},
                    {"syscall.prlimit", WATCH_GO_PRLIMIT},
                    {"syscall.prlimit1", WATCH_GO_PRLIMIT}};
    if (!module->in_scope || !image_is_go(module->image))
        return;
    size_t count;
    for (const struct image_function *function = image_functions(module->image, &count); count--;
         function++)
        for (size_t i = 0; function->symbol && i < COUNT_OF(WRAPPERS); i++)
            if (strcmp(function->symbol, WRAPPERS[i].name) == 0)
                array_push(&module->watches, (struct watch){.address = function->address,
                                                            .action = WATCH_REQUESTS,
                                                            .id = WRAPPERS[i].id});
}

static void watch_tracer_wrappers(struct module *module)
{
    const char *name = basename(module->path);
    if (!module->may_use_ptrace && !ptrace_users_include_library(name))
        return;
    AUTO_ARRAY address_array wrappers = ptrace_users_wrappers(module->image, name);
    array_each(address, &wrappers) {
        bool is_new = true;
        array_each(watch, &module->watches)
            is_new &= watch->address != *address;
        if (is_new)
            array_push(&module->watches, (struct watch){.address = *address,
                                                        .action = WATCH_REQUESTS,
                                                        .id = WATCH_TRACER_WRAPPER});
    }
}

void watches_find(const struct modules *modules, struct module *module)
{
    watch_array *watches = &module->watches;
    watches->count = 0;
    /* A loader needs no library. Searching all the names of those that do would take long. */
    link_addr (*find)(struct image *, const char *) =
        image_dynamic_string(module->image, DT_NEEDED, 0) ? image_export : image_symbol;
    link_addr loader = find(module->image, "_dl_debug_state");
    module->is_loader = loader != 0;
    if (loader || module->is_executable)
        module->loader_state = find(module->image, "_r_debug");
    if (loader)
        array_push(watches,
                   (struct watch){.address = loader, .action = WATCH_REQUESTS, .id = WATCH_LOADER});
    watch_libc_calls(modules->scope, module);
    watch_go_limits(module);
    watch_tracer_wrappers(module);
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
    return (struct syscall_watch){
        LIBC_NUMBERS, COUNT_OF(LIBC_NUMBERS), .instruction_id = WATCH_SYSCALL_INSTRUCTION,
        .function_id = WATCH_SYSCALL_FUNCTION, .unprotect_id = WATCH_UNPROTECT};
}

struct remote_call watches_read_call(const struct registers *registers, enum watch_id watch)
{
    if (watch == WATCH_GO_SETRLIMIT || watch == WATCH_GO_PRLIMIT)
        return (struct remote_call){watch == WATCH_GO_PRLIMIT ? SYS_prlimit64 : SYS_setrlimit,
                                    {registers_go_argument(registers, 0),
                                     registers_go_argument(registers, 1),
                                     registers_go_argument(registers, 2)}};
    unsigned first = watch == WATCH_SYSCALL_FUNCTION;
    struct remote_call call = {watch == WATCH_SYSCALL_INSTRUCTION
                                   ? registers_next_syscall(registers)
                               : first ? (long)registers_argument(registers, 0)
                                       : LIBC_NUMBERS[watch - FIRST_LIBC_CALL],
                               {0}};
    /* A system call takes its first three arguments where a function does. */
    for (unsigned i = 0; i < 3; i++)
        call.arguments[i] = registers_argument(registers, first + i);
    return call;
}

bool watches_are_only_libc_calls(const struct module *module)
{
    array_each(watch, &module->watches)
        if (!is_libc_call(watch->id))
            return false;
    return true;
}
