/* The ELF files that traced processes map: each is opened, planned and recorded once per run. */
#pragma once

#include "base/hash.h"
#include "launcher/modules/planning.h"
#include "launcher/modules/watches.h"
#include "report/recording/writer.h"

/* What tells one file from another. */
struct module_key {
    uint64_t device, inode, size, changed_ns;
    /* For a module that was read from a process's memory, these and the inode are all there is. */
    uint64_t head_hash;
    uint64_t is_provisional; /* Its code may hold another launcher's probes. */
};

/* A function that only its hook calls show: the image has none at its address. */
struct stray_function {
    link_addr address;
    uint32_t record;
    UT_hash_handle hh;
};

struct module {
    struct module_key key;
    struct image *image;
    char *path;

    link_addr loader_state; /* Its struct r_debug, or 0. */
    bool may_call_watched;  /* By its imports: setrlimit, ptrace and the like. */
    bool may_use_ptrace;    /* It is one of those that ptrace_users.h recognizes. */
    bool is_executable;     /* Of some process. */
    bool is_loader;
    bool imports_ptrace, imports_were_read; /* Owned by code_map.c. */

    bool classified, planned;
    bool is_own;   /* It is the executable, or a library that -l names. */
    bool in_scope; /* The run counts calls in it: it is own, or -a names some of its functions. */
    bool
        needs_switches; /* It may switch stacks through another module's swapcontext or the like. */
    bool with_switches; /* Its plan probes those of such functions that it defines. */
    bool is_unwinder;   /* It offers one to other modules. */
    bool logs_landings; /* And its plan probes where that jumps to a landing pad. */
    watch_array watches;
    struct module_plan plan;
    struct module_plan
        replaced_plan; /* From before it got switches. Processes may still run with it. */
    uint32_t first_id; /* Of its functions' events, or 0 if it has none. */

    uint32_t record;            /* Use module_record. */
    uint32_t *function_records; /* Use module_function_record. */
    struct stray_function *strays;

    UT_hash_handle hh;
};

/* The event ids from `first_id` up to the next range's belong to `module`. */
struct module_range {
    uint32_t first_id;
    struct module *module;
};

/* All modules of a run. */
struct modules {
    struct module *table;
    ARRAY(struct module_range) with_ids; /* By first_id. */
    uint32_t next_id;
    struct scope *scope;
    struct watch_source watch_source;
    uint32_t reserved_watch_ids;     /* How many. */
    struct recording_writer *writer; /* For the records of modules and functions only. */
};

/* The module of the open file `fd`, which it takes over. NULL if that is not ELF for this machine.
 */
struct module *modules_open(struct modules *modules, int fd, const char *path);

/* The module of a file that exists only in memory. NULL if that is not ELF for this machine. */
struct module *modules_open_bytes(struct modules *modules, const void *bytes, size_t size,
                                  const char *name);

/* NULL if there is none yet. */
struct module *modules_find(const struct modules *modules, const struct module_key *key);

/* Takes over the image. */
struct module *modules_add(struct modules *modules, const struct module_key *key,
                           struct image *image);

/* What the other modules of a space mean for the plan of one. */
struct module_company {
    bool switches; /* Its stack switches are probed even if it is out of scope. */
    bool has_probed_unwinder;
};

typedef ARRAY(struct module *) module_list;

/* Finds out which of these are in scope, and does on all cores what their plans need first. */
void modules_prepare(struct modules *modules, const module_list *list);

/* Plans the module, unless that is done. */
void modules_plan(struct modules *modules, struct module *module, struct module_company company);

/* The module and function behind an event's id. NULL if there is none. */
struct module *modules_find_id(const struct modules *modules, uint32_t id, uint32_t *function);

/* The same for the id of a call site. */
const struct call_site *modules_find_call(const struct modules *modules, uint32_t id,
                                          const struct module **module);

enum coverage module_coverage(const struct module *module, uint32_t function);

/* These write the record when first asked for it. `function` indexes image_functions; a split-off
 * part gives its parent's record. */
uint32_t module_record(struct modules *modules, struct module *module);
uint32_t module_function_record(struct modules *modules, struct module *module, uint32_t function);

/* The record of the function that a hook knows by `address`. NO_INDEX if it is out of scope. */
uint32_t module_hooked_record(struct modules *modules, struct module *module, link_addr address);

void modules_free(struct modules *modules);
