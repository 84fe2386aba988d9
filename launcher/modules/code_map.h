/* The code that is mapped in one address space: which module each executable range belongs to. */
#pragma once

#include "launcher/modules/module.h"
#include "launcher/target/space.h"

/* A range of executable memory. */
struct mapping {
    target_addr start, end;
    struct module *module; /* NULL for anonymous code. */
    target_addr bias;
    uint64_t inode;
    struct address_range rseq_table; /* The module's section __rseq_cs, or empty. */
    bool loaded;                     /* Part of a module that was mapped whole, as a loader does. */
    bool moved;     /* The program has put the module's code on pages that are not its file's. */
    bool undecided; /* It lies where a module's code belongs, but may not hold just that yet. */
};

struct code_map {
    struct space *space;
    struct modules *modules;
    struct module *executable;
    ARRAY(struct mapping) mappings; /* By address. */
    bool may_use_ptrace;            /* The program is, or starts, a tracer itself. */
    bool has_ptrace_importer;       /* Most such libraries, like libdw, never call it. */
    bool is_stale;                  /* The last refresh could not read the maps. */
    uint64_t refreshed_ns;          /* By code_map_refresh_sparingly. */

    /* Whoever probes the space keeps these two up to date. */
    bool has_own_arena;  /* Any other arena in it was left by a killed launcher. */
    bool follows_loader; /* The map is refreshed whenever a library comes or goes. */
};

/* `tid` is any live thread in the space, here and below. The space must outlive the result. */
struct code_map *code_map_open(struct space *space, struct modules *modules, tid_t tid);

/* For the space of a fork child. */
struct code_map *code_map_copy(const struct code_map *parent, struct space *space);

void code_map_free(struct code_map *code);

/* Reads the space's maps again, and opens the modules that are new. */
void code_map_refresh(struct code_map *code, tid_t tid);

/* The same, where nothing has changed beyond the file that is mapped at `last`. */
void code_map_refresh_up_to(struct code_map *code, tid_t tid, target_addr last);

/* code_map_refresh, unless these refreshes would take more than one part in `share` of the time. */
void code_map_refresh_sparingly(struct code_map *code, tid_t tid, unsigned share);

/* Notes code that the launcher has mapped, unless it is known. That spares the next refresh the
 * search for a module whose code it might be. */
void code_map_add_own(struct code_map *code, struct address_range range);

/* The pointer holds until the next refresh. NULL if no code was known to be there. */
const struct mapping *code_map_find(const struct code_map *code, target_addr address);

/* Whether any segment of the module is still mapped from its file at `bias`, executable or not. */
bool code_map_has_segment_of(const struct code_map *code, const struct module *module,
                             target_addr bias);
