/* Finds the functions of a module that get watches (arch/watch.h), and gives out their ids. */
#pragma once

#include "arch/planner.h"
#include "arch/remote_call.h"
#include "symbols/image.h"

struct module;
struct modules;

/* The ids of the launcher's own watches. All but the last make requests. */
enum watch_id {
    WATCH_LOADER, /* The dynamic loader has mapped or unmapped modules, or is about to. */

    /* The C library's function for one of these system calls was entered. */
    WATCH_SETRLIMIT, /* This and the next only for the limit on address space. */
    WATCH_PRLIMIT,
    WATCH_MLOCKALL,
    WATCH_PTRACE, /* Only to trace a thread, or to be traced. */
    WATCH_CLONE,  /* Only with CLONE_UNTRACED. */

    /* Go's function for the first or the second was entered, for any limit. */
    WATCH_GO_SETRLIMIT,
    WATCH_GO_PRLIMIT,

    /* One of the first four is about to be made by its number: by an instruction, or by syscall().
     */
    WATCH_SYSCALL_INSTRUCTION,
    WATCH_SYSCALL_FUNCTION,

    WATCH_TRACER_WRAPPER, /* A function that calls ptrace or clone by itself was entered. */
    WATCH_EXEC,      /* The C library's execve was entered, after an attach by an ordinary user. */
    WATCH_UNPROTECT, /* Memory is to become writable and executable. */

    WATCH_VALUES,         /* Every watch that fetches. */
    WATCH_FIRST_RESERVED, /* From here on, they come from watches_reserve_ids. */
};

typedef ARRAY(struct watch) watch_array;

/* Lets a higher layer have watches of its own. A zeroed one has none. */
struct watch_source {
    /* Before and after a module is planned. */
    void (*add)(void *context, const struct module *module, watch_array *watches);
    void (*planned)(void *context, const struct module *module);
    void *context;
};

/* The first of `count` ids that no other watch has. */
uint32_t watches_reserve_ids(struct modules *modules, uint32_t count);

/* Replaces the module's watches. Planning then marks those that are planted. */
void watches_find(const struct modules *modules, struct module *module);

/* The system calls to listen for in code that is decoded anyway. */
struct syscall_watch watches_on_syscalls(void);

/* For a watch from WATCH_SETRLIMIT to WATCH_SYSCALL_FUNCTION, other than WATCH_CLONE: the system
 * call that is about to be made, with its first three arguments. */
struct remote_call watches_read_call(const struct registers *registers, enum watch_id watch);

/* Whether the watch is on a function through which the program can become a tracer. */
static inline bool watches_is_tracer_call(uint32_t id)
{
    return id == WATCH_PTRACE || id == WATCH_CLONE || id == WATCH_TRACER_WRAPPER;
}

/* Whether all its watches are on calls of the C library that few programs make. */
bool watches_are_only_libc_calls(const struct module *module);
