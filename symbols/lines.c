#include "symbols/lines.h"

#include <dwarf.h>

#include "base/memory.h"
#include "symbols/dwarf_index.h"

struct lines {
    struct dwarf_index index;
    source_levels levels;
};

struct lines *lines_open(struct image *image)
{
    struct lines *lines = NEW(struct lines);
    lines->index = dwarf_index_open(image);
    return lines;
}

const char *lines_problem(const struct lines *lines)
{
    return lines->index.file.problem;
}

/* Moves `scope` to its child that holds `address`. */
static bool descend(Dwarf_Die *scope, link_addr address)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static void add_level(struct lines *lines, Dwarf_Die *unit, const char *inlined, const char *file,
                      uint64_t line)
{
    array_push(&lines->levels,
               (struct source_level){inlined, die_path_in_unit(unit, file), (uint32_t)line});
}

static void clear_levels(struct lines *lines)
{
    array_each(level, &lines->levels)
        free(level->file);
    lines->levels.count = 0;
}

const source_levels *lines_find(struct lines *lines, link_addr address)
{
    clear_levels(lines);
    Dwarf_Die *unit = dwarf_index_unit(&lines->index, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
    Dwarf_Files *files;
    int line;
    if (!row || dwarf_lineno(row, &line) != 0 || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return &lines->levels;

    Dwarf_Die calls[DWARF_MAX_NESTING],
        *function = dwarf_index_function(&lines->index, unit, address);
    size_t depth = 0;
    if (function && !lines->index.file.lacks_supplement)
        for (Dwarf_Die scope = *function; depth < DWARF_MAX_NESTING && descend(&scope, address);)
            if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
                calls[depth++] = scope;

    const char *file = dwarf_linesrc(row, NULL, NULL);
    while (depth--) {
        Dwarf_Die *call = &calls[depth];
        add_level(lines, unit, dwarf_index_symbol(&lines->index, *call), file, (uint32_t)line);
        file = dwarf_filesrc(files, die_number(call, DW_AT_call_file), NULL, NULL);
        line = (int)die_number(call, DW_AT_call_line);
    }
    add_level(lines, unit, NULL, file, (uint32_t)line);
    return &lines->levels;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    clear_levels(lines);
    array_free(&lines->levels);
    dwarf_index_close(&lines->index);
    free(lines);
}
