/* The functions that the launcher itself needs to hear of, in scope or not. */
#pragma once

#include "launcher/heap/allocators.h"

struct module;
struct modules;

/* The ids of watches: what the launcher is being told. */
enum watch_id {
    WATCH_LOADER,     /* The dynamic loader has mapped or unmapped modules, or is about to. */
    WATCH_LOG_SWITCH, /* The program has switched its text log on or off. */
    WATCH_SETRLIMIT,
    WATCH_PRLIMIT,
    WATCH_MLOCKALL,
    WATCH_SYSCALL_INSTRUCTION, /* These two: one of those three, by its number. */
    WATCH_SYSCALL_FUNCTION,

    WATCH_ALLOCATOR, /* Plus an enum allocator_role. It stays last. */
};

/* Replaces the module's watches. Planning then marks those that are planted. */
void watches_find(const struct modules *modules, struct module *module);

/* The system calls to listen for in code that is decoded anyway. */
struct syscall_watch watches_on_syscalls(void);

/* Tells the user of the planned module's allocators that have no probe. */
void watches_note_missing(struct modules *modules, struct module *module);

/* Whether the module's heap blocks can be followed. */
bool watches_have_heap(const struct module *module);

/* Whether `address` is inside one of the module's allocators that have probes. */
bool watches_in_allocator(const struct module *module, link_addr address);

/* Whether all its watches are on calls that limit or lock memory. */
bool watches_are_only_limits(const struct module *module);
