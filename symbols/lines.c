#include "symbols/lines.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/sort.h"
#include "symbols/dwarf_file.h"

#define MAX_NESTING 256

struct die_range {
    link_addr start, end;
    Dwarf_Die die;
};

typedef ARRAY(struct die_range) die_ranges;

struct lines {
    struct dwarf_file file;
    /* The compilation units, by address. libdw's own search for one needs .debug_aranges, which
     * clang leaves out. */
    die_ranges units;
    const void *indexed_unit;
    /* The functions of `indexed_unit`, by address. dwarf_getscopes would walk the whole unit for
     * each address. */
    die_ranges functions;
    source_levels levels;
};

static void add_ranges(die_ranges *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start && start < end) /* Code that the linker dropped is left at 0. */
            array_push(ranges, (struct die_range){start, end, *die});
}

static Dwarf_Die *find_range(const die_ranges *ranges, link_addr address)
{
    size_t below = array_count_up_to(ranges, start, address);
    return below && address < ranges->items[below - 1].end ? &ranges->items[below - 1].die : NULL;
}

struct lines *lines_open(struct image *image)
{
    struct lines *lines = NEW(struct lines);
    lines->file = dwarf_file_open(image);
    Dwarf *dwarf = lines->file.dwarf;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        add_ranges(&lines->units, &die);
    array_sort_by_key(&lines->units);
    return lines;
}

const char *lines_problem(const struct lines *lines)
{
    return lines->file.problem;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* With -gsplit-dwarf, a unit in the image is a skeleton that has only the lines. Its functions are
 * in a .dwo file, or in a .dwp file that packs those. */
static Dwarf_Die unit_with_functions(struct lines *lines, Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return *unit;
    if (split.addr)
        return split;
    const char *name = string_of(unit, DW_AT_dwo_name) ?: string_of(unit, DW_AT_GNU_dwo_name);
    if (!lines->file.problem)
        lines->file.problem = memory_format(
            "its inlined functions are in %s, which is missing, belongs to another build, or is "
            "packed or compressed in a way that the installed libdw cannot read",
            name ?: "a .dwo file");
    return *unit;
}

/* Adds the ranges of all functions under `scope`. dwarf_getfuncs would also walk the units that
 * this one imports, which hold no code. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it.
static void add_functions(die_ranges *ranges, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0 && depth < MAX_NESTING;
         status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            add_ranges(ranges, &child);
        add_functions(ranges, &child, depth + 1);
    }
}

static Dwarf_Die *find_function(struct lines *lines, Dwarf_Die *unit, link_addr address)
{
    if (lines->indexed_unit != unit->addr) {
        lines->indexed_unit = unit->addr;
        lines->functions.count = 0;
        Dwarf_Die whole = unit_with_functions(lines, unit);
        add_functions(&lines->functions, &whole, 0);
        array_sort_by_key(&lines->functions);
    }
    return find_range(&lines->functions, address);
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

/* The symbol of the function that an inlined call stands for, or else its plain name. Either may be
 * in the function's definition, which the call refers to, or in its declaration. */
static const char *symbol_of(const struct lines *lines, Dwarf_Die die)
{
    const char *name = NULL;
    for (unsigned step = 0; step < MAX_NESTING; step++) {
        const char *symbol =
            string_of(&die, DW_AT_linkage_name) ?: string_of(&die, DW_AT_MIPS_linkage_name);
        if (symbol)
            return symbol;
        name = name ?: string_of(&die, DW_AT_name);
        if (!dwarf_file_follow(&lines->file, &die, DW_AT_abstract_origin) &&
            !dwarf_file_follow(&lines->file, &die, DW_AT_specification))
            break;
    }
    /* The name is never empty, since in a recording that marks the last level. */
    return name && name[0] ? name : "[unnamed]";
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static void add_level(struct lines *lines, Dwarf_Die *unit, const char *inlined, const char *file,
                      uint64_t line)
{
    const char *folder = string_of(unit, DW_AT_comp_dir);
    char *path = file && file[0] != '/' && folder && strncmp(file, folder, strlen(folder)) != 0
                     ? memory_format("%s/%s", folder, file)
                     : memory_string(file ?: "");
    array_push(&lines->levels, (struct source_level){inlined, path, (uint32_t)line});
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
    Dwarf_Die *unit = find_range(&lines->units, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
    Dwarf_Files *files;
    int line;
    if (!row || dwarf_lineno(row, &line) != 0 || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return &lines->levels;

    Dwarf_Die calls[MAX_NESTING], *function = find_function(lines, unit, address);
    size_t depth = 0;
    if (function && !lines->file.lacks_supplement)
        for (Dwarf_Die scope = *function; depth < MAX_NESTING && descend(&scope, address);)
            if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
                calls[depth++] = scope;

    const char *file = dwarf_linesrc(row, NULL, NULL);
    while (depth--) {
        Dwarf_Die *call = &calls[depth];
        add_level(lines, unit, symbol_of(lines, *call), file, (uint32_t)line);
        file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
        line = (int)number_of(call, DW_AT_call_line);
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
    array_free(&lines->functions);
    array_free(&lines->units);
    dwarf_file_close(&lines->file);
    free(lines);
}
