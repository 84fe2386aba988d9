/* Finds the compilation unit and the function that hold an address, in an image's DWARF. */
#pragma once

#include "base/array.h"
#include "symbols/dwarf_file.h"

/* Entries that nest deeper, or chains of references that are longer, are taken to be damage. */
#define DWARF_MAX_NESTING 256

struct die_range {
    link_addr start, end;
    Dwarf_Die die;
};

typedef ARRAY(struct die_range) die_ranges;

struct dwarf_index {
    struct dwarf_file file;
    /* The compilation units, by address. libdw's own search for one needs .debug_aranges, which
     * clang leaves out. */
    die_ranges units;
    const void *indexed_unit;
    /* The functions of `indexed_unit`, by address. dwarf_getscopes would walk the whole unit for
     * each address. */
    die_ranges functions;
};

struct dwarf_index dwarf_index_open(struct image *image);

/* Both return NULL if there is none. A function's entry lasts until another unit is asked about. */
Dwarf_Die *dwarf_index_unit(const struct dwarf_index *index, link_addr address);
Dwarf_Die *dwarf_index_function(struct dwarf_index *index, Dwarf_Die *unit, link_addr address);

/* The entry under which a unit's functions are: its own, or that of its other half. */
Dwarf_Die dwarf_index_whole_unit(struct dwarf_index *index, Dwarf_Die *unit);

/* The symbol of the function that an entry or an inlined call stands for, or else its plain name.
 * Either may be in the function's definition, which a call refers to, or in its declaration. */
const char *dwarf_index_symbol(const struct dwarf_index *index, Dwarf_Die die);

void dwarf_index_close(struct dwarf_index *index);

/* An attribute of the entry itself, or else NULL or 0. */
const char *die_string(Dwarf_Die *die, unsigned name);
Dwarf_Word die_number(Dwarf_Die *die, unsigned name);

/* Moves to the next entry of its unit, at whatever depth. False if there is none. */
bool die_next(Dwarf_Die *die);

/* The whole path of one of the unit's files, allocated. Empty for NULL. */
char *die_path_in_unit(Dwarf_Die *unit, const char *file);

/* Loops with `child` as each child of an entry. */
#define die_each_child(child, parent)                                                              \
    for (Dwarf_Die child, *child##_more = dwarf_child(parent, &child) == 0 ? &child : NULL;        \
         child##_more; child##_more = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)
