#include "symbols/definitions.h"

#include <dwarf.h>

#include "symbols/dwarf_index.h"

struct definitions {
    struct dwarf_index index;
    struct inlined_set *inlined;
};

/* gcc gives the code of a constructor or destructor a symbol that its inlined copies do not have.
 * They share only their abstract origin. */
static uint64_t origin_of(struct definitions *definitions, Dwarf_Die function)
{
    for (unsigned step = 0; step < DWARF_MAX_NESTING; step++)
        if (!dwarf_file_follow(&definitions->index.file, &function, DW_AT_abstract_origin))
            break;
    const char *symbol = dwarf_index_symbol(&definitions->index, function);
    return index_map_text(&definitions->inlined->origins, symbol);
}

/* A call that was inlined and then left no instruction shows only in DW_AT_inline. */
static void add_inlined(struct definitions *definitions, Dwarf_Die unit)
{
    for (Dwarf_Die die = unit; die_next(&die);) {
        int tag = dwarf_tag(&die);
        Dwarf_Word use = tag == DW_TAG_subprogram ? die_number(&die, DW_AT_inline) : 0;
        if (tag == DW_TAG_inlined_subroutine || use == DW_INL_inlined ||
            use == DW_INL_declared_inlined)
            index_map_intern(&definitions->inlined->origins,
                             (struct index_key){.a = origin_of(definitions, die)}, 0);
    }
}

struct definitions *definitions_open(struct image *image, struct inlined_set *inlined)
{
    struct definitions *definitions = NEW(struct definitions);
    definitions->inlined = inlined;
    definitions->index = dwarf_index_open(image);
    Dwarf *dwarf = definitions->index.file.dwarf;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        add_inlined(definitions, dwarf_index_whole_unit(&definitions->index, &die));
    return definitions;
}

/* NULL if it is not known. The files of a split unit are listed by `skeleton`. In libdw 0.188,
 * dwarf_decl_file aborts on such a unit, and takes the file 0 of DWARF 5 for none. */
static const char *file_of(Dwarf_Die *function, Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    uint8_t type;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (!dwarf_attr_integrate(function, DW_AT_decl_file, &attribute) ||
        dwarf_formudata(&attribute, &number) != 0 ||
        dwarf_cu_info(attribute.cu, NULL, &type, &unit, NULL, NULL, NULL, NULL) != 0 ||
        dwarf_getsrcfiles(type == DW_UT_split_compile ? skeleton : &unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, number, NULL, NULL);
}

/* The file of a function's definition, or NULL. Older Go compilers and assemblers declare no line,
 * so that of the first instruction serves. */
static const char *locate(Dwarf_Die *function, Dwarf_Die *unit, link_addr address, int *line)
{
    if (dwarf_decl_line(function, line) == 0)
        return file_of(function, unit) ?: dwarf_diename(unit);
    Dwarf_Line *row = dwarf_hasattr_integrate(function, DW_AT_artificial)
                          ? NULL
                          : dwarf_getsrc_die(unit, address);
    return row && dwarf_lineno(row, line) == 0 ? dwarf_linesrc(row, NULL, NULL) : NULL;
}

bool definitions_find(struct definitions *definitions, link_addr address, struct definition *out)
{
    struct dwarf_index *index = &definitions->index;
    Dwarf_Die *unit = dwarf_index_unit(index, address);
    Dwarf_Die *function = unit ? dwarf_index_function(index, unit, address) : NULL;
    int line;
    const char *file =
        function && !index->file.problem ? locate(function, unit, address, &line) : NULL;
    if (!file)
        return false;
    *out = (struct definition){
        .file = die_path_in_unit(unit, file),
        .line = (uint32_t)line,
        .origin = origin_of(definitions, *function),
    };
    return true;
}

void definitions_close(struct definitions *definitions)
{
    dwarf_index_close(&definitions->index);
    free(definitions);
}

bool inlined_set_has(const struct inlined_set *inlined, uint64_t origin)
{
    return index_map_find(&inlined->origins, (struct index_key){.a = origin}) != NO_INDEX;
}

void inlined_set_free(struct inlined_set *inlined)
{
    index_map_free(&inlined->origins);
}
