/* Recognizes code that the program has moved to other pages at the same address, as some do to get
 * huge pages. The list of mappings no longer names its file, but it is still that module's code. */
#pragma once

#include "launcher/modules/module.h"
#include "launcher/target/space.h"

/* Whether `map` covers some of the addresses of the module's code, were it loaded at `bias`. */
bool moved_text_fits(const struct map *map, const struct module *module, target_addr bias);

/* Whether most of the bytes there are the module's, too. Patches account for the rest. */
bool moved_text_matches(struct space *space, const struct map *map, const struct module *module,
                        target_addr bias);

/* The nearest file's mapping below `map`, or above it if `step` is 1 and not -1, that could be
 * another segment of the same module. NULL if there is none. */
const struct map *moved_text_neighbour(const map_list *maps, const struct map *map, int step);
