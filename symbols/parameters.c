/* There are two sources of places, and each is wrong in some cases.
 *
 * The calling convention fails where the compiler knows all the callers and has changed the
 * function: it drops what is unused or constant, and passes members in place of a pointer. gcc then
 * renames the function, as in f.isra.0. LLVM does not, so any optimized function that is private to
 * its module may have been changed. Even to a public one, LLVM passes garbage for an argument that
 * is never read.
 *
 * DWARF's locations follow the variable. Without optimization they hold only after the prologue.
 * And if a function starts by assigning to a parameter, LLVM gives the new value from its first
 * instruction on.
 *
 * So the convention is used where it must hold, and DWARF where it is the only source and is
 * consistent. */
#include "symbols/parameters_private.h"

#include <dwarf.h>

static void free_study(struct study *study)
{
    array_free(&study->parameters);
    array_free(&study->evidence);
}

struct parameters *parameters_open(struct image *image, struct obstack *pool)
{
    struct parameters *parameters = NEW(struct parameters);
    *parameters = (struct parameters){image, pool, dwarf_index_open(image),
                                      .types = {.file = &parameters->index.file, .pool = pool}};
    struct image_name_iterator iterator = {0};
    for (struct image_name name; image_next_name(image, &iterator, &name);)
        if (name.address && !name.local)
            index_map_intern(&parameters->public_addresses, (struct index_key){.a = name.address},
                             0);
    return parameters;
}

const char *parameters_problem(const struct parameters *parameters)
{
    return parameters->index.file.problem;
}

void parameters_close(struct parameters *parameters)
{
    if (!parameters)
        return;
    index_map_free(&parameters->public_addresses);
    index_map_free(&parameters->unit_traits);
    index_map_free(&parameters->callees);
    dwarf_types_free(&parameters->types);
    dwarf_index_close(&parameters->index);
    free(parameters);
}

bool study_find_attribute(const struct dwarf_file *file, Dwarf_Die *die, unsigned name)
{
    for (unsigned step = 0; step < DWARF_MAX_NESTING && !dwarf_hasattr(die, name); step++)
        if (!dwarf_file_follow(file, die, DW_AT_abstract_origin) &&
            !dwarf_file_follow(file, die, DW_AT_specification))
            break;
    return dwarf_hasattr(die, name);
}

Dwarf_Die study_origin_of(const struct dwarf_file *file, Dwarf_Die die)
{
    for (unsigned step = 0;
         step < DWARF_MAX_NESTING && dwarf_file_follow(file, &die, DW_AT_abstract_origin); step++)
        continue;
    return die;
}

die_list study_parameters_under(Dwarf_Die *function)
{
    die_list list = {0};
    die_each_child(child, function)
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            array_push(&list, child);
        else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            die_each_child(packed, &child)
                array_push(&list, packed);
    return list;
}

static void add_parameter(struct study *study, Dwarf_Die *declared, Dwarf_Die *located)
{
    struct parameters *source = study->source;
    const char *name = die_string(declared, DW_AT_name);
    struct parameter parameter = {name ? pool_string(source->pool, name) : NULL,
                                  dwarf_types_of(&source->types, declared)
                                      ?: value_type_new(source->pool, VALUE_OPAQUE, 0)};
    array_push(&study->parameters, parameter);
    array_push(&study->evidence,
               located ? dwarf_places_of(&study->code, located, study->entry, parameter.type->size)
                       : (struct place_evidence){0});
}

static bool read_parameters(struct study *study)
{
    const struct dwarf_file *file = &study->source->index.file;
    AUTO_ARRAY die_list declared = study_parameters_under(&study->declared);
    AUTO_ARRAY die_list located = study_parameters_under(&study->code);
    if (declared.count > FUNCTION_MAX_PARAMETERS || located.count > FUNCTION_MAX_PARAMETERS)
        return false;
    array_each(parameter, &declared) {
        Dwarf_Die *match = NULL;
        array_each(candidate, &located)
            if (study_origin_of(file, *candidate).addr == parameter->addr)
                match = candidate;
        /* gcc declares a constructor with the hidden parameters of all its variants. */
        if (match || !dwarf_hasattr(parameter, DW_AT_artificial) || parameter == declared.items)
            add_parameter(study, parameter, match);
    }
    return true;
}

static bool has_suffix(const char *symbol, const char *word)
{
    return symbol && strstr(symbol, word);
}

static bool is_changed_by_gcc(const char *symbol)
{
    return has_suffix(symbol, ".isra") || has_suffix(symbol, ".part") ||
           has_suffix(symbol, ".constprop") || has_suffix(symbol, ".simdclone");
}

static bool is_c_family(int language)
{
    static const int LANGUAGES[] = {DW_LANG_C89,
                                    DW_LANG_C,
                                    DW_LANG_C99,
                                    DW_LANG_C11,
                                    0x2c /* C17 */,
                                    DW_LANG_C_plus_plus,
                                    DW_LANG_C_plus_plus_03,
                                    DW_LANG_C_plus_plus_11,
                                    DW_LANG_C_plus_plus_14,
                                    0x2a /* C++17 */,
                                    0x2b /* C++20 */};
    for (size_t i = 0; i < COUNT_OF(LANGUAGES); i++)
        if (LANGUAGES[i] == language)
            return true;
    return false;
}

static struct placed_function unplaced(const struct function_type *type, struct obstack *pool)
{
    size_t size = type->parameter_count * sizeof(struct place);
    return (struct placed_function){*type, memset(pool_alloc(pool, size), 0, size), {0}};
}

static uint64_t registers_of(const struct place *place)
{
    uint64_t registers = 0;
    for (unsigned i = 0; i < place->count; i++)
        if (place->pieces[i].kind != PIECE_CONSTANT && !place->pieces[i].at.load_count)
            registers |= UINT64_C(1) << place->pieces[i].at.base;
    return registers;
}

void place_keep_pieces(struct place *place, unsigned wanted)
{
    unsigned count = 0;
    for (unsigned i = 0; i < place->count; i++)
        if (wanted & 1U << i)
            place->pieces[count++] = place->pieces[i];
    place->count = count;
}

static void drop_pieces(struct place *place, enum piece_kind kind)
{
    unsigned wanted = 0;
    for (unsigned i = 0; i < place->count; i++)
        wanted |= (unsigned)(place->pieces[i].kind != kind) << i;
    place_keep_pieces(place, wanted);
}

void place_keep_registers(struct place *place)
{
    drop_pieces(place, PIECE_MEMORY);
    drop_pieces(place, PIECE_CONSTANT);
}

/* gcc's locations at the entry are right, so they show a convention that DWARF does not name, such
 * as ms_abi, and a type that is passed otherwise than its description suggests. */
static bool contradicts(const struct study *study, const struct placed_function *function,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct place *seen = &study->evidence.items[i].at_entry;
        const struct place *expected = &function->parameters[i];
        if (function->type.parameters[i].type->by_reference || !expected->count)
            continue;
        if (registers_of(seen) & ~registers_of(expected))
            return true;
        if (seen->count && seen->pieces[0].kind == PIECE_MEMORY &&
            seen->pieces[0].displacement - (int32_t)seen->pieces[0].offset !=
                expected->pieces[0].displacement)
            return true;
    }
    return false;
}

struct place study_entry_place(const struct study *study, size_t parameter)
{
    return study->parameters.items[parameter].type->by_reference
               ? (struct place){0}
               : study->evidence.items[parameter].at_entry;
}

static void place_for_gcc(const struct study *study, const char *symbol, bool has_convention,
                          struct placed_function *function)
{
    size_t count = has_convention
                       ? convention_place(&function->type, function->parameters, &function->result)
                       : 0;
    bool is_clone = is_changed_by_gcc(symbol);
    bool is_foreign = !is_clone && contradicts(study, function, count);
    if (is_foreign || has_suffix(symbol, ".isra") || has_suffix(symbol, ".part"))
        function->result = (struct place){0};
    for (size_t i = is_clone || is_foreign ? 0 : count; i < study->parameters.count; i++) {
        function->parameters[i] = study_entry_place(study, i);
        /* After link-time optimization, a constant may be one that the function itself assigns. */
        if (study->is_linked_whole)
            drop_pieces(&function->parameters[i], PIECE_CONSTANT);
        /* Such a convention may have the prologue copy registers to the caller's stack. */
        if (is_foreign)
            place_keep_registers(&function->parameters[i]);
    }
}

/* In a definition with no prototype, a float arrives as a double. */
static void forget_promoted(const struct study *study, struct placed_function *function)
{
    Dwarf_Die die = study->code;
    if (!study_find_attribute(&study->source->index.file, &die, DW_AT_prototyped))
        for (size_t i = 0; i < study->parameters.count; i++)
            if (study->parameters.items[i].type->kind == VALUE_FLOAT &&
                study->parameters.items[i].type->size == sizeof(float))
                function->parameters[i].count = 0;
}

/* With only line tables, as from -g1, a function looks as if it took and returned nothing. */
static bool has_types(struct study *study)
{
    Dwarf_Die unit;
    if (study->parameters.count || !dwarf_diecu(&study->declared, &unit, NULL, NULL))
        return true;
    die_each_child(child, &unit)
        if (dwarf_tag(&child) == DW_TAG_base_type || dwarf_tag(&child) == DW_TAG_imported_unit ||
            dwarf_hasattr(&child, DW_AT_type) || dwarf_hasattr(&child, DW_AT_prototyped))
            return true;
    return false;
}

bool parameters_find(struct parameters *parameters, uint32_t function, struct placed_function *out)
{
    const struct dwarf_file *file = &parameters->index.file;
    size_t function_count;
    const struct image_function *entry =
        &image_functions(parameters->image, &function_count)[function];
    Dwarf_Die *skeleton = dwarf_index_unit(&parameters->index, entry->address);
    Dwarf_Die *code =
        skeleton ? dwarf_index_function(&parameters->index, skeleton, entry->address) : NULL;
    Dwarf_Die unit;
    if (!code || file->lacks_supplement || !dwarf_diecu(code, &unit, NULL, NULL) ||
        dwarf_srclang(&unit) == DW_LANG_Mips_Assembler || dwarf_haspc(code, entry->address - 1) > 0)
        return false;
    const char *producer = die_string(&unit, DW_AT_producer) ?: "";
    CLEANUP(free_study)
    struct study study = {parameters,
                          entry->address,
                          entry->size,
                          *code,
                          study_origin_of(file, *code),
                          .is_linked_whole =
                              strncmp(producer, "GNU GIMPLE", strlen("GNU GIMPLE")) == 0};
    if (!read_parameters(&study) || !has_types(&study))
        return false;

    Dwarf_Die typed = *code, called = *code;
    struct function_type type = {
        pool_copy_items(parameters->pool, &study.parameters), study.parameters.count,
        study_find_attribute(file, &typed, DW_AT_type) ? dwarf_types_of(&parameters->types, &typed)
                                                       : NULL};
    *out = unplaced(&type, parameters->pool);

    /* After link-time optimization, the unit that has the code is of no one language. */
    Dwarf_Die source_unit;
    int language = dwarf_srclang(dwarf_diecu(&study.declared, &source_unit, NULL, NULL));
    language = language > 0 ? language : dwarf_srclang(&unit);
    bool has_convention =
        is_c_family(language) && (!study_find_attribute(file, &called, DW_AT_calling_convention) ||
                                  die_number(&called, DW_AT_calling_convention) == DW_CC_normal);
    if (strncmp(producer, "GNU ", strlen("GNU ")) == 0)
        place_for_gcc(&study, entry->symbol, has_convention, out);
    else
        study_place_for_llvm(&study, language, has_convention, out);
    if (language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11)
        forget_promoted(&study, out);
    return true;
}

struct placed_function parameters_from_prototype(const struct function_type *type,
                                                 const char *symbol, struct obstack *pool)
{
    struct placed_function function = unplaced(type, pool);
    if (!is_changed_by_gcc(symbol))
        convention_place(type, function.parameters, &function.result);
    return function;
}
