/* Chooses the functions of each module that --heap watches: the allocators (allocator_names.h), and
 * the code to which they leave it to give their result. */
#pragma once

#include "launcher/features/heap/allocator_names.h"
#include "launcher/modules/module.h"

struct allocators {
    struct modules *modules;
    const named_allocator_list *named;
    uint32_t first_id;                           /* A watch has this id plus its role. */
    ARRAY(struct allocator_arguments) arguments; /* By role. */

    /* Owned by allocators.c. */
    struct searched_module *searched;
    ARRAY(struct import) imports;
    bool *was_found; /* For each of `named`. */
};

struct allocators allocators_create(struct modules *modules, const named_allocator_list *named);

/* Tells the user of the names that no function had, and frees the rest. */
void allocators_finish(struct allocators *allocators);

/* Adds the watches of a module that is about to be planned. */
void allocators_watch(struct allocators *allocators, const struct module *module,
                      watch_array *watches);

/* Tells the user of the planned module's allocators that have no probe. */
void allocators_note_missing(const struct allocators *allocators, const struct module *module);

/* Whether calls to the planned module's allocators of the heap may go unseen. */
bool allocators_have_gap(const struct allocators *allocators, const struct module *module,
                         bool has_probes);

/* Whether the planned module has a malloc or its like with probes, so that its blocks can be
 * followed. */
bool allocators_are_probed(const struct module *module, uint32_t first_id);

/* Whether `address` is inside one of its allocators of the heap that have probes. */
bool allocators_hold(const struct module *module, uint32_t first_id, link_addr address);

/* Whether `address` is in the code of a jemalloc that is linked into the module. */
bool allocators_hold_jemalloc(const struct allocators *allocators, const struct module *module,
                              link_addr address);

/* The role of a watch with this id, or ALLOCATOR_NONE. */
static inline enum allocator_role allocators_role(const struct allocators *allocators, uint32_t id)
{
    uint32_t role = id - allocators->first_id;
    return role < allocators->arguments.count ? (enum allocator_role)role : ALLOCATOR_NONE;
}
