/* What parameters.c and parameters_llvm.c share. */
#pragma once

#include "symbols/dwarf_places.h"
#include "symbols/dwarf_types.h"
#include "symbols/parameters.h"

struct parameters {
    struct image *image;
    struct obstack *pool;
    struct dwarf_index index;
    struct dwarf_types types;
    struct index_map public_addresses;
    struct index_map unit_traits;
    struct index_map callees; /* The entries that any call site names. */
    bool has_callees;
};

/* A function that is being looked at. */
struct study {
    struct parameters *source;
    link_addr entry;
    uint64_t size;
    Dwarf_Die code;     /* The entry that has its addresses. */
    Dwarf_Die declared; /* The one that has all its parameters, in order. */
    ARRAY(struct parameter) parameters;
    ARRAY(struct place_evidence) evidence;
    bool is_linked_whole; /* gcc made its code at link time. */
};

typedef ARRAY(Dwarf_Die) die_list;

/* Moves `die` along its origins and declarations to the first entry that has the attribute. */
bool study_find_attribute(const struct dwarf_file *file, Dwarf_Die *die, unsigned name);

Dwarf_Die study_origin_of(const struct dwarf_file *file, Dwarf_Die die);

die_list study_parameters_under(Dwarf_Die *function);

void place_keep_pieces(struct place *place, unsigned wanted);

void place_keep_registers(struct place *place);

/* The location of an object that is passed by reference may be that of the object or of its
 * address.
 */
struct place study_entry_place(const struct study *study, size_t parameter);

/* Fills in the places of a function that clang or rustc compiled. */
void study_place_for_llvm(struct study *study, int language, bool has_convention,
                          struct placed_function *function);
