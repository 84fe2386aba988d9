/* The places of arguments in code from clang and rustc. parameters.c says why neither the calling
 * convention nor the debug information is enough for them. */
#include "symbols/parameters_private.h"

#include <dwarf.h>
#include <sys/param.h>

#include "arch/machine.h"
#include "symbols/cfi.h"

static bool describes_calls(Dwarf_Die *function)
{
    return dwarf_hasattr(function, DW_AT_call_all_calls) ||
           dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
}

// NOLINTNEXTLINE(misc-no-recursion): DWARF_MAX_NESTING bounds it.
static void add_callees(struct parameters *source, Dwarf_Die *scope, unsigned depth)
{
    die_each_child(child, scope) {
        int tag = dwarf_tag(&child);
        Dwarf_Die callee = child;
        if (tag == DW_TAG_call_site)
            dwarf_file_follow(&source->index.file, &callee, DW_AT_call_origin);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            index_map_intern(&source->callees,
                             (struct index_key){
                                 .a = (uintptr_t)study_origin_of(&source->index.file, callee).addr},
                             0);
        else if (depth < DWARF_MAX_NESTING)
            add_callees(source, &child, depth + 1);
    }
}

enum unit_trait {
    UNIT_IS_OPTIMIZED = 1,
    UNIT_HIDES_CALLS = 2, /* Some function in it does not list its call sites. */
};

/* Of the unit that is indexed. Without optimization, LLVM keeps every parameter in memory, and
 * rustc gives no other sign. */
static bool unit_has(struct parameters *source, enum unit_trait trait)
{
    struct index_key key = {.a = (uintptr_t)source->index.indexed_unit};
    uint32_t traits = index_map_find(&source->unit_traits, key);
    if (traits != NO_INDEX)
        return traits & trait;
    traits = 0;
    array_each(range, &source->index.functions) {
        AUTO_ARRAY die_list located = study_parameters_under(&range->die);
        traits |= describes_calls(&range->die) ? UNIT_IS_OPTIMIZED : UNIT_HIDES_CALLS;
        array_each(parameter, &located)
            if (!(traits & UNIT_IS_OPTIMIZED) &&
                (!dwarf_hasattr(parameter, DW_AT_location) ||
                 dwarf_places_of(&range->die, parameter, 0, UINT8_MAX).is_ever_in_register))
                traits |= UNIT_IS_OPTIMIZED;
    }
    return index_map_intern(&source->unit_traits, key, traits) & trait;
}

/* Whether a caller may have been compiled with the function's body in sight. Any other call site
 * names a mere declaration. After link-time optimization, that caller can be in any unit. */
static bool is_called_in_sight(struct study *study)
{
    struct parameters *source = study->source;
    if (unit_has(source, UNIT_HIDES_CALLS))
        return true;
    Dwarf_Die unit, split;
    for (Dwarf_CU *at = NULL;
         !source->has_callees &&
         dwarf_get_units(source->index.file.dwarf, at, &at, NULL, NULL, &unit, &split) == 0;)
        add_callees(source, split.addr ? &split : &unit, 0);
    source->has_callees = true;
    return index_map_find(&source->callees,
                          (struct index_key){.a = (uintptr_t)study->declared.addr}) != NO_INDEX;
}

static bool is_scalar(const struct value_type *type)
{
    return type->kind != VALUE_OPAQUE && type->kind < VALUE_CHARACTERS &&
           type->size <= sizeof(uint64_t);
}

static bool is_empty(const struct value_type *type)
{
    return type->kind == VALUE_STRUCT && !type->size;
}

/* Rust's own convention agrees with C's on scalars, and passes a &str as two of them. On other
 * types it is not stable. Returns how many parameters it could place. */
static size_t place_as_rust(struct placed_function *function)
{
    const struct function_type *type = &function->type;
    const struct value_type *result = type->result;
    if (result && !is_scalar(result) && !result->text && !is_empty(result))
        return 0;
    AUTO_ARRAY ARRAY(struct parameter) scalars = {0};
    size_t count = 0;
    for (; count < type->parameter_count; count++) {
        const struct value_type *next = type->parameters[count].type;
        if (is_scalar(next))
            array_push(&scalars, (struct parameter){.type = next});
        else if (!next->text && !is_empty(next))
            break;
        for (size_t i = 0; next->text && i < next->member_count; i++)
            array_push(&scalars, (struct parameter){.type = next->members[i].type});
    }
    AUTO_FREE struct place *places = memory_alloc(scalars.count + 1, sizeof *places);
    convention_place(&(struct function_type){scalars.items, scalars.count, result}, places,
                     &function->result);
    const struct place *place = places;
    for (size_t i = 0; i < count; i++) {
        const struct value_type *next = type->parameters[i].type;
        struct place *out = &function->parameters[i];
        /* Rust splits a &str that finds one register left, and C's convention does not. DWARF does
         * not say whether a function is extern "C". */
        if (next->text && next->member_count == 2 && place[0].pieces->kind != place[1].pieces->kind)
            return i;
        if (is_scalar(next))
            *out = *place++;
        for (size_t j = 0; next->text && j < next->member_count; j++, place++)
            if (place->count && out->count < PLACE_MAX_PIECES) {
                out->pieces[out->count] = place->pieces[0];
                out->pieces[out->count++].offset = next->members[j].bit_offset / 8;
            }
    }
    return count;
}

typedef ARRAY(int64_t) stack_offsets;

/* Where the function's instructions address the stack, from the stack pointer at its entry. */
static stack_offsets find_stack_accesses(const struct study *study)
{
    stack_offsets offsets = {0};
    size_t available;
    const uint8_t *code = image_bytes_at(study->source->image, study->entry, &available);
    if (!code)
        return offsets;
    AUTO_ARRAY frame_accesses accesses =
        convention_frame_accesses(code, MIN(available, study->size), study->entry);
    array_each(access, &accesses) {
        AUTO_FREE Dwarf_Frame *row = cfi_row_at(study->source->image, access->address);
        Dwarf_Op *rule;
        size_t count;
        if (row && dwarf_frame_cfa(row, &rule, &count) == 0 && count == 1 &&
            rule->atom == DW_OP_bregx && rule->number == access->base)
            array_push(&offsets,
                       access->offset - (int64_t)rule->number2 + convention_frame_address());
    }
    return offsets;
}

static bool is_on_stack(const struct piece *piece)
{
    return piece->kind == PIECE_MEMORY && piece->at.base == DWARF_STACK_POINTER &&
           !piece->at.load_count;
}

/* What is on the stack may have a location and never be read, or be read and have none, so there
 * the code decides. The parts of a struct get their locations only once they are unpacked. */
static bool is_read(const struct study *study, size_t parameter, const struct piece *piece,
                    const stack_offsets *accesses)
{
    const struct place_evidence *evidence = &study->evidence.items[parameter];
    if (is_on_stack(piece)) {
        array_each(offset, accesses)
            if ((uint64_t)(*offset - piece->displacement) < piece->size)
                return true;
        return false;
    }
    return evidence->entry_registers >> piece->at.base & 1 || evidence->lives_in_frame ||
           (!is_scalar(study->parameters.items[parameter].type) &&
            evidence->located_words >> piece->offset / 8 & 1);
}

/* Leaves only the pieces that the function is seen to take, since LLVM's callers pass no others. */
static void keep_what_is_read(struct study *study, size_t count, struct placed_function *function)
{
    AUTO_ARRAY stack_offsets accesses = {0};
    bool has_looked = false;
    for (size_t i = 0; i < count; i++) {
        struct place *place = &function->parameters[i];
        if (place->count && is_on_stack(place->pieces) && !has_looked) {
            accesses = find_stack_accesses(study);
            has_looked = true;
        }
        unsigned wanted = 0;
        for (unsigned j = 0; j < place->count; j++)
            wanted |= (unsigned)is_read(study, i, &place->pieces[j], &accesses) << j;
        if (wanted + 1 != 1U << place->count && is_called_in_sight(study))
            place_keep_pieces(place, wanted);
    }
}

/* The first word of the stack that a place takes, or -1. */
static int64_t stack_slot_of(const struct piece *piece)
{
    if (piece->kind == PIECE_CONSTANT || piece->at.base != DWARF_STACK_POINTER)
        return -1;
    return piece->at.load_count ? piece->at.offsets[0] : piece->displacement;
}

/* The first parameter on the stack that is never read, if something past the last one is. */
static size_t find_hole_in_stack(const struct study *study, size_t count,
                                 const struct placed_function *function)
{
    size_t first = count;
    int64_t end = 0, last_access = 0;
    AUTO_ARRAY stack_offsets accesses = {0};
    for (size_t i = 0; i < count; i++) {
        const struct piece *piece = function->parameters[i].pieces;
        int64_t slot = function->parameters[i].count ? stack_slot_of(piece) : -1;
        if (slot < 0)
            continue;
        if (!end)
            accesses = find_stack_accesses(study);
        end = slot + (int64_t)(is_on_stack(piece) ? piece->size : sizeof(target_addr));
        bool is_accessed = false;
        array_each(offset, &accesses) {
            is_accessed |= *offset >= slot && *offset < end;
            last_access = MAX(last_access, *offset);
        }
        first = is_accessed ? first : MIN(first, i);
    }
    return last_access >= end ? first : count;
}

/* Unoptimized code starts by taking every argument. But on some machines LLVM does not describe a
 * parameter that is passed by address and never used, so the later ones are not where they seem to
 * be. Returns how many come before such a hole. */
static size_t find_hole(const struct study *study, size_t count,
                        const struct placed_function *function)
{
    size_t available;
    const uint8_t *code = image_bytes_at(study->source->image, study->entry, &available);
    unsigned reads =
        code ? convention_first_reads(code, MIN(available, study->size), study->entry) : 0;
    for (size_t i = 0; reads && i < count; i++) {
        const struct piece *piece = function->parameters[i].pieces;
        bool is_for_floats;
        int order = convention_argument_order(piece->at.base, &is_for_floats);
        if (function->parameters[i].count && order >= 0 && !is_for_floats && !(reads >> order & 1))
            return i;
    }
    /* An address goes on the stack once the registers are used up, though a pair may skip one. */
    bool has_used_up = reads >> (__builtin_popcount(ARGUMENT_REGISTERS) - 2);
    return has_used_up ? find_hole_in_stack(study, count, function) : count;
}

/* LLVM may drop arguments, but keeps the others in their order. A register out of that order shows
 * that the function starts by assigning one parameter to another. */
static bool are_in_order(const struct place *earlier, const struct place *later)
{
    for (unsigned i = 0; i < earlier->count; i++)
        for (unsigned j = 0; j < later->count; j++) {
            bool first_is_float, second_is_float;
            int first = convention_argument_order(earlier->pieces[i].at.base, &first_is_float);
            int second = convention_argument_order(later->pieces[j].at.base, &second_is_float);
            if (first_is_float == second_is_float &&
                (earlier == later ? i != j && first == second : first >= second))
                return false;
        }
    return true;
}

static void place_by_locations(const struct study *study, size_t first,
                               struct placed_function *function)
{
    size_t count = study->parameters.count;
    bool is_doubted[FUNCTION_MAX_PARAMETERS] = {0};
    for (size_t i = first; i < count; i++) {
        function->parameters[i] = study_entry_place(study, i);
        place_keep_registers(&function->parameters[i]);
        for (size_t j = first; j <= i; j++)
            if (!are_in_order(&function->parameters[j], &function->parameters[i]))
                is_doubted[i] = is_doubted[j] = true;
    }
    for (size_t i = first; i < count; i++)
        if (is_doubted[i])
            function->parameters[i].count = 0;
}

/* rustc names the body of a closure or a coroutine as in "{closure#0}". Its first argument is what
 * it captures, which the debug information may leave out. */
static bool is_rust_closure(const struct study *study)
{
    Dwarf_Die die = study->declared;
    return (die_string(&die, DW_AT_name) ?: "")[0] == '{';
}

void study_place_for_llvm(struct study *study, int language, bool has_convention,
                          struct placed_function *function)
{
    struct parameters *source = study->source;
    bool is_optimized = unit_has(source, UNIT_IS_OPTIMIZED);
    bool is_public = index_map_find(&source->public_addresses,
                                    (struct index_key){.a = study->entry}) != NO_INDEX;
    /* Link-time optimization makes a public function private, and may not list its callers. */
    Dwarf_Die die = study->code;
    bool is_static = !study_find_attribute(&source->index.file, &die, DW_AT_external);
    size_t count = 0;
    if (!is_rust_closure(study) &&
        (is_public || !is_optimized || (is_static && !is_called_in_sight(study))))
        count = language == DW_LANG_Rust ? place_as_rust(function)
                : has_convention
                    ? convention_place(&function->type, function->parameters, &function->result)
                    : 0;
    if (is_optimized)
        keep_what_is_read(study, count, function);
    else if (LLVM_OMITS_PARAMETERS && language != DW_LANG_Rust)
        count = find_hole(study, count, function);
    place_by_locations(study, count, function);
}
