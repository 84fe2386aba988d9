#include "launcher/probes/loader.h"

#include <link.h>
#include <sys/param.h>

#include "launcher/probes/probed_space.h"

/* So few are read faster than the loader's list is. */
#define FEW_MAPS 200

/* The list is the program's memory, and may have been made into a ring. */
#define MAX_LINKS 65536

/* glibc's loader makes its request both before and after it changes the libraries, and its struct
 * r_debug tells which. Changes in other namespaces leave that struct alone. An executable that
 * refers to the struct has a copy of it. Which of the two is kept current depends on glibc's
 * version, and the other stays midway for ever. */
static bool is_midway(struct probed_space *space, target_addr *first_link)
{
    bool has_state = false, removes = false;
    array_each(probed, &space->modules) {
        struct r_debug state;
        link_addr address = probed->module->loader_state;
        if (!address ||
            !space_read(space->target, address + probed->placed.bias, &state, sizeof state))
            continue;
        *first_link = (uintptr_t)state.r_map;
        if (state.r_state == RT_CONSISTENT)
            return false;
        has_state = true;
        removes |= state.r_state != RT_ADD;
    }
    space->loader.has_begun |= has_state;
    space->loader.removes |= removes;
    return has_state;
}

/* Follows the list from `link` to its end, which it returns, or 0 if it is broken. `*highest` rises
 * to an address in the highest library after `link`. */
static target_addr walk(const struct space *space, target_addr link, target_addr *highest)
{
    struct link_map entry;
    for (size_t i = 0; i < MAX_LINKS && space_read(space, link, &entry, sizeof entry); i++) {
        if (i)
            *highest = MAX(*highest, (uintptr_t)entry.l_ld);
        if (!entry.l_next)
            return link;
        link = (uintptr_t)entry.l_next;
    }
    return 0;
}

/* The loader appends new libraries to its list, and the kernel as a rule maps them below all
 * others. So they are at the start of the maps, and the rest need not be read. */
bool loader_refresh(struct probed_space *space, tid_t tid)
{
    target_addr first_link = 0, highest = 0;
    if (is_midway(space, &first_link))
        return false;
    struct loader_view before = space->loader;
    space->loader = (struct loader_view){0};
    bool only_added = before.has_begun && !before.removes;
    if (only_added && space->target->maps.count > FEW_MAPS)
        space->loader.last_link = walk(space->target, before.last_link ?: first_link, &highest);
    code_map_refresh_up_to(space->code, tid,
                           before.last_link && space->loader.last_link && highest ? highest
                                                                                  : UINT64_MAX);
    return true;
}
