/* Collects addresses during the run, and records their source positions at its end. */
#pragma once

#include "launcher/modules/module.h"

/* A zeroed one is empty. */
struct source_lines {
    struct wanted_line *wanted;
};

void source_lines_want(struct source_lines *lines, struct module *module, link_addr address);

/* Writes the lines, and empties the set. It passes over system libraries that the user did not ask
 * for: unpacking their DWARF takes longer than most runs. */
void source_lines_write(struct source_lines *lines, struct modules *modules,
                        struct recording_writer *writer);
