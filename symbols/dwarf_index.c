#include "symbols/dwarf_index.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/sort.h"

const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

Dwarf_Word die_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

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

struct dwarf_index dwarf_index_open(struct image *image)
{
    struct dwarf_index index = {.file = dwarf_file_open(image)};
    Dwarf *dwarf = index.file.dwarf;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        add_ranges(&index.units, &die);
    array_sort_by_key(&index.units);
    return index;
}

Dwarf_Die *dwarf_index_unit(const struct dwarf_index *index, link_addr address)
{
    return find_range(&index->units, address);
}

/* With -gsplit-dwarf, a unit in the image is a skeleton that has only the lines. Its functions are
 * in a .dwo file, or in a .dwp file that packs those. */
Dwarf_Die dwarf_index_whole_unit(struct dwarf_index *index, Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return *unit;
    if (split.addr)
        return split;
    const char *name = die_string(unit, DW_AT_dwo_name) ?: die_string(unit, DW_AT_GNU_dwo_name);
    if (!index->file.problem)
        index->file.problem = memory_format(
            "its inlined functions are in %s, which is missing, belongs to another build, or is "
            "packed or compressed in a way that the installed libdw cannot read",
            name ?: "a .dwo file");
    return *unit;
}

/* dwarf_siblingof reads all that lies under an entry, unless the compiler says where that ends, as
 * clang and rustc do not. So it is asked only of entries with nothing under them. Past the last of
 * a list, it gives the address of the zeros that close one or more lists. */
bool die_next(Dwarf_Die *die)
{
    Dwarf_Die next;
    int status = dwarf_child(die, &next);
    if (status == 1)
        status = dwarf_siblingof(die, &next);
    for (uint8_t *at = status == 1 ? next.addr : NULL; at && status == 1; at++) {
        if (!dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu), at, &next) || next.cu != die->cu)
            return false;
        status = *at == 0;
    }
    if (status == 0)
        *die = next;
    return status == 0;
}

Dwarf_Die *dwarf_index_function(struct dwarf_index *index, Dwarf_Die *unit, link_addr address)
{
    if (index->indexed_unit != unit->addr) {
        index->indexed_unit = unit->addr;
        index->functions.count = 0;
        /* dwarf_getfuncs would also walk the units that this one imports, which hold no code. */
        for (Dwarf_Die die = dwarf_index_whole_unit(index, unit); die_next(&die);)
            if (dwarf_tag(&die) == DW_TAG_subprogram)
                add_ranges(&index->functions, &die);
        array_sort_by_key(&index->functions);
    }
    return find_range(&index->functions, address);
}

void dwarf_index_close(struct dwarf_index *index)
{
    array_free(&index->functions);
    array_free(&index->units);
    dwarf_file_close(&index->file);
}

const char *dwarf_index_symbol(const struct dwarf_index *index, Dwarf_Die die)
{
    const char *name = NULL;
    for (unsigned step = 0; step < DWARF_MAX_NESTING; step++) {
        const char *symbol =
            die_string(&die, DW_AT_linkage_name) ?: die_string(&die, DW_AT_MIPS_linkage_name);
        if (symbol)
            return symbol;
        name = name ?: die_string(&die, DW_AT_name);
        if (!dwarf_file_follow(&index->file, &die, DW_AT_abstract_origin) &&
            !dwarf_file_follow(&index->file, &die, DW_AT_specification))
            break;
    }
    /* The name is never empty, since in a recording that marks the last level. */
    return name && name[0] ? name : "[unnamed]";
}

char *die_path_in_unit(Dwarf_Die *unit, const char *file)
{
    const char *folder = die_string(unit, DW_AT_comp_dir);
    return file && file[0] != '/' && folder && strncmp(file, folder, strlen(folder)) != 0
               ? memory_format("%s/%s", folder, file)
               : memory_string(file ?: "");
}
