/* The functions that the launcher itself needs to hear of, in scope or not. */
#pragma once

#include "arch/remote_call.h"
#include "launcher/features/heap/allocators.h"

struct module;
struct modules;

/* The ids of watches: what the launcher is being told. */
enum watch_id {
    WATCH_LOADER,     /* The dynamic loader has mapped or unmapped modules, or is about to. */
    WATCH_LOG_SWITCH, /* The program has switched its text log on or off. */
    WATCH_SETRLIMIT,
    WATCH_PRLIMIT,
    WATCH_MLOCKALL,
    WATCH_PTRACE,
    WATCH_SYSCALL_INSTRUCTION, /* These two: one of those four, by its number. */
    WATCH_SYSCALL_FUNCTION,
    WATCH_UNPROTECT, /* Memory is to become writable and executable. */

    WATCH_ALLOCATOR, /* Plus an enum allocator_role. It stays last. */
};

/* Replaces the module's watches. Planning then marks those that are planted. */
void watches_find(const struct modules *modules, struct module *module);

/* The system calls to listen for in code that is decoded anyway. */
struct syscall_watch watches_on_syscalls(void);

/* For a watch from WATCH_SETRLIMIT to WATCH_SYSCALL_FUNCTION: the system call that is about to be
 * made, with its first three arguments. */
struct remote_call watches_read_call(const struct registers *registers, enum watch_id watch);

/* Tells the user of the planned module's allocators that have no probe. */
void watches_note_missing(struct modules *modules, struct module *module);

/* Whether the module's heap blocks can be followed. */
bool watches_have_heap(const struct module *module);

/* Whether `address` is inside one of the module's allocators that have probes. */
bool watches_in_allocator(const struct module *module, link_addr address);

/* Whether all its watches are on calls of the C library that few programs make. */
bool watches_are_only_libc_calls(const struct module *module);
