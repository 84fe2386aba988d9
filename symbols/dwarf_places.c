#include "symbols/dwarf_places.h"

#include <dwarf.h>
#include <sys/param.h>

#include "arch/machine.h"

#define NO_REGISTER (-1)

/* The operations that say where one piece of a value is. */
struct expression {
    Dwarf_Attribute *attribute;
    const Dwarf_Op *operations;
    size_t count;
};

/* The register that the operation names as a location. */
static int register_named(const Dwarf_Op *operation)
{
    if (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31)
        return operation->atom - DW_OP_reg0;
    return operation->atom == DW_OP_regx && operation->number < 64 ? (int)operation->number
                                                                   : NO_REGISTER;
}

/* The register whose content the operation reads, or read at the function's entry. */
static int register_read(Dwarf_Attribute *attribute, const Dwarf_Op *operation)
{
    if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31)
        return operation->atom - DW_OP_breg0;
    Dwarf_Attribute inner;
    Dwarf_Op *operations;
    size_t count;
    if ((operation->atom == DW_OP_entry_value || operation->atom == DW_OP_GNU_entry_value) &&
        dwarf_getlocation_attr(attribute, operation, &inner) == 0 &&
        dwarf_getlocation(&inner, &operations, &count) == 0 && count == 1)
        return register_named(operations);
    return NO_REGISTER;
}

static bool holds_arguments(int dwarf_register)
{
    bool is_for_floats;
    return dwarf_register != NO_REGISTER &&
           convention_argument_order((unsigned)dwarf_register, &is_for_floats) >= 0;
}

static bool is_constant(struct expression expression, uint64_t *out)
{
    const Dwarf_Op *first = expression.operations;
    Dwarf_Block block;
    *out = 0;
    if (expression.count == 1 && first->atom == DW_OP_implicit_value &&
        dwarf_getlocation_implicit_value(expression.attribute, first, &block) == 0 &&
        block.length <= sizeof *out)
        return memcpy(out, block.data, block.length);
    if (expression.count != 2 || first[1].atom != DW_OP_stack_value)
        return false;
    bool is_literal = first->atom >= DW_OP_lit0 && first->atom <= DW_OP_lit31;
    *out = is_literal ? (uint64_t)first->atom - DW_OP_lit0 : first->number;
    return is_literal || (first->atom >= DW_OP_const1u && first->atom <= DW_OP_consts);
}

/* How far above the stack pointer the function's frame base is at its entry, or -1. */
static int64_t frame_base_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    return dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &operations,
                             &count) == 0 &&
                   count == 1 && operations->atom == DW_OP_call_frame_cfa
               ? convention_frame_address()
               : -1;
}

/* Completes `piece`, if the expression is one that holds at a function's entry. */
static bool place_piece(struct expression expression, int64_t frame_base, struct piece *piece)
{
    const Dwarf_Op *first = expression.operations;
    if (is_constant(expression, &piece->constant)) {
        piece->kind = PIECE_CONSTANT;
        return piece->size <= sizeof piece->constant;
    }
    int named = register_named(first), read = register_read(expression.attribute, first);
    bool is_offset = first->atom >= DW_OP_breg0 && first->atom <= DW_OP_breg31;
    if (expression.count == 2 && first[1].atom == DW_OP_stack_value &&
        !(is_offset && first->number))
        named = read;
    else if (expression.count != 1)
        return false;
    if (holds_arguments(named)) {
        bool is_for_floats;
        convention_argument_order((unsigned)named, &is_for_floats);
        piece->at.base = (uint16_t)named;
        return piece->size <= (is_for_floats ? 2 : 1) * sizeof(uint64_t);
    }
    int64_t offset = (int64_t)first->number;
    if (expression.count != 1 || offset < 0 || offset > INT32_MAX / 2)
        return false;
    if (first->atom == DW_OP_fbreg && frame_base >= 0) {
        read = DWARF_STACK_POINTER;
        offset += frame_base;
    } else if (!is_offset) {
        return false;
    }
    piece->kind = PIECE_MEMORY;
    piece->at.base = (uint16_t)read;
    piece->displacement = (int32_t)offset;
    return read == DWARF_STACK_POINTER ? offset >= convention_frame_address()
                                       : holds_arguments(read);
}

static void note_piece(struct place_evidence *evidence, struct expression expression,
                       struct piece piece, bool at_entry, int64_t frame_base)
{
    if (!expression.count)
        return;
    if (!is_constant(expression, &piece.constant))
        for (uint32_t word = piece.offset / 8; word < 64 && word * 8 < piece.offset + piece.size;
             word++)
            evidence->located_words |= UINT64_C(1) << word;
    evidence->is_ever_in_register |= register_named(expression.operations) != NO_REGISTER;
    if (!at_entry)
        return;
    for (size_t i = 0; i < expression.count; i++) {
        int used = MAX(register_named(&expression.operations[i]),
                       register_read(expression.attribute, &expression.operations[i]));
        evidence->entry_registers |= used == NO_REGISTER ? 0 : UINT64_C(1) << used;
    }
    struct place *place = &evidence->at_entry;
    if (place->count < PLACE_MAX_PIECES && place_piece(expression, frame_base, &piece))
        place->pieces[place->count++] = piece;
}

static void note_location(struct place_evidence *evidence, struct expression whole, uint64_t size,
                          bool at_entry, int64_t frame_base)
{
    struct expression rest = {whole.attribute, whole.operations, 0};
    uint64_t offset = 0;
    for (size_t i = 0; i < whole.count; i++) {
        const Dwarf_Op *operation = &whole.operations[i];
        if (operation->atom == DW_OP_bit_piece ||
            (operation->atom == DW_OP_piece && operation->number > size - offset))
            return;
        if (operation->atom != DW_OP_piece) {
            rest.count++;
            continue;
        }
        note_piece(evidence, rest, (struct piece){.offset = offset, .size = operation->number},
                   at_entry, frame_base);
        offset += operation->number;
        rest = (struct expression){whole.attribute, operation + 1, 0};
    }
    if (!offset)
        note_piece(evidence, rest, (struct piece){.size = size}, at_entry, frame_base);
}

static struct place constant_place(Dwarf_Attribute *attribute, uint64_t size)
{
    struct piece piece = {.size = size, .kind = PIECE_CONSTANT};
    Dwarf_Block block;
    if (size > sizeof piece.constant)
        return (struct place){0};
    if (dwarf_formblock(attribute, &block) == 0 && block.length == size)
        memcpy(&piece.constant, block.data, size);
    else if (dwarf_formudata(attribute, &piece.constant) != 0)
        return (struct place){0};
    return (struct place){1, {piece}};
}

/* gcc gives an object that is passed by address one such location for the whole function, with the
 * register that only the prologue fills. */
static bool is_through_register(const struct place *place)
{
    return place->count && place->pieces->kind == PIECE_MEMORY &&
           place->pieces->at.base != DWARF_STACK_POINTER;
}

struct place_evidence dwarf_places_of(Dwarf_Die *function, Dwarf_Die *parameter, link_addr entry,
                                      uint64_t size)
{
    struct place_evidence evidence = {0};
    Dwarf_Attribute attribute;
    if (dwarf_attr(parameter, DW_AT_const_value, &attribute))
        evidence.at_entry = constant_place(&attribute, size);
    if (!dwarf_attr(parameter, DW_AT_location, &attribute))
        return evidence;

    /* Of the locations that start at the entry, the first is the argument's, even if its range is
     * empty. Later ones follow assignments that took no instruction. */
    bool entry_is_seen = false;
    Dwarf_Addr base, start, end;
    Dwarf_Op *operations;
    size_t count;
    for (ptrdiff_t next = 0; (next = dwarf_getlocations(&attribute, next, &base, &start, &end,
                                                        &operations, &count)) > 0;) {
        bool is_for_good = start == 0 && end == (Dwarf_Addr)-1;
        bool at_entry = !entry_is_seen && (start == entry || (start < entry && entry < end));
        entry_is_seen |= at_entry;
        evidence.lives_in_frame = is_for_good && count && operations->atom == DW_OP_fbreg;
        note_location(&evidence, (struct expression){&attribute, operations, count}, size, at_entry,
                      frame_base_of(function));
        if (is_for_good && is_through_register(&evidence.at_entry))
            evidence.at_entry.count = 0;
    }
    return evidence;
}
