/* Says which module a mapping belongs to, and which module is the program. */
#pragma once

#include "launcher/modules/code_map.h"

/* From its file, or from the target's memory if the file cannot be had. NULL if it is no module. */
struct module *mapped_module_open(struct code_map *code, const struct map *map, tid_t tid);

/* Whether another library has been loaded where the mapping's was. The list of mappings need not
 * show that: a file that is overwritten keeps its inode, and a new file may get an old one's. */
bool mapped_module_was_replaced(struct code_map *code, const struct mapping *mapping);

/* Sets the space's executable, unless that is settled. At first it is the file that the kernel ran.
 * If that is a dynamic loader, as in `ld.so ./app`, the program that it maps takes its place. */
void mapped_module_find_program(struct code_map *code, tid_t tid);
