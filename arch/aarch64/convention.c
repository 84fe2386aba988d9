/* The procedure call standard, AAPCS64. Up to four floats or vectors of one kind travel in a vector
 * register each. Any other value of up to 16 bytes travels in general registers, and a larger one
 * as the address of a copy. A value that does not fit whole in the registers that are left goes on
 * the stack, and so do all later ones of its class. */
#include "arch/convention.h"

#include <sys/param.h>

#include "arch/aarch64/dwarf_registers.h"
#include "arch/machine.h"

#define WORD 8
#define MAX_GENERAL_BYTES 16
#define MAX_ELEMENTS 4
#define REGISTERS_PER_CLASS 8

/* What a value consists of, as far as it may be a homogeneous aggregate. */
struct makeup {
    uint64_t element_size; /* Of the floats or the vectors in it. */
    bool has_vectors;
    bool is_mixed;
    bool is_unknown;
};

/* What the earlier arguments have taken. */
struct supply {
    unsigned general, vector;
    uint64_t stack;
};

// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static void survey(const struct value_type *type, struct makeup *makeup)
{
    bool is_short_vector = type->is_vector && (type->size == WORD || type->size == 2 * WORD);
    /* Compilers disagree on small vectors, and on arrays of no length. */
    if (type->kind == VALUE_OPAQUE || (type->is_vector && type->size < WORD) ||
        (type->element && !type->size)) {
        makeup->is_unknown = true;
    } else if (type->kind == VALUE_STRUCT) {
        for (size_t i = 0; i < type->member_count; i++)
            survey(type->members[i].type, makeup);
    } else if (type->element && !type->is_vector) {
        survey(type->element, makeup);
    } else if (type->kind == VALUE_FLOAT || is_short_vector) {
        makeup->is_mixed |= makeup->element_size && (makeup->element_size != type->size ||
                                                     makeup->has_vectors != type->is_vector);
        makeup->element_size = type->size;
        makeup->has_vectors = type->is_vector;
    } else {
        makeup->is_mixed = true;
    }
}

/* The bytes that its members take, without padding. */
// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static uint64_t filled_size(const struct value_type *type)
{
    if (type->element && !type->is_vector && type->element->size)
        return filled_size(type->element) * (type->size / type->element->size);
    if (type->kind != VALUE_STRUCT)
        return type->size;
    uint64_t size = 0;
    for (size_t i = 0; i < type->member_count; i++) {
        uint64_t member = filled_size(type->members[i].type);
        size = type->is_union ? MAX(size, member) : size + member;
    }
    return size;
}

/* How many vector registers it takes: 0 if none, and -1 if that is not known. */
static int count_elements(const struct value_type *type, uint64_t *element_size)
{
    struct makeup makeup = {0};
    survey(type, &makeup);
    *element_size = makeup.element_size;
    if (type->by_reference || (makeup.is_mixed && type->size > MAX_GENERAL_BYTES))
        return 0;
    /* An empty class takes a register from gcc, and none from clang. */
    if (makeup.is_unknown || (type->size && !filled_size(type)))
        return -1;
    return makeup.is_mixed || !makeup.element_size || filled_size(type) != type->size ||
                   type->size > MAX_ELEMENTS * makeup.element_size
               ? 0
               : (int)(type->size / makeup.element_size);
}

static struct place in_registers(uint64_t size, uint64_t piece_size, unsigned first)
{
    struct place place = {0};
    for (uint64_t offset = 0; offset < size; offset += piece_size, first++)
        place.pieces[place.count++] = (struct piece){
            (uint32_t)offset, (uint32_t)MIN(piece_size, size - offset), .at.base = (uint16_t)first};
    return place;
}

static struct place in_memory(uint64_t size, struct operand address, int32_t displacement)
{
    return (struct place){
        1, {{.size = size, .kind = PIECE_MEMORY, .at = address, .displacement = displacement}}};
}

static int32_t take_stack(struct supply *supply, uint64_t size, uint64_t alignment)
{
    uint64_t start = roundup(supply->stack, MIN(MAX(WORD, alignment), 2 * WORD));
    supply->stack = roundup(start + size, WORD);
    return (int32_t)start;
}

static bool is_passed_by_address(const struct value_type *type, int elements)
{
    return type->by_reference || (!elements && type->size > MAX_GENERAL_BYTES);
}

/* That of its members counts, and not one that the whole was given. */
static uint64_t natural_alignment(const struct value_type *type)
{
    uint64_t alignment = type->kind == VALUE_STRUCT ? 1 : type->alignment;
    for (size_t i = 0; i < type->member_count; i++)
        alignment = MAX(alignment, type->members[i].type->alignment);
    return MIN(alignment, type->alignment);
}

static bool place_argument(const struct value_type *type, struct supply *supply,
                           struct place *place)
{
    struct operand stack_pointer = {.base = DWARF_STACK_POINTER};
    uint64_t element_size, alignment = natural_alignment(type);
    int elements = count_elements(type, &element_size);
    if (elements < 0)
        return false;
    if (is_passed_by_address(type, elements)) {
        struct operand address = {.base = (uint16_t)supply->general};
        if (supply->general++ >= REGISTERS_PER_CLASS)
            address = (struct operand){DWARF_STACK_POINTER, 1, {take_stack(supply, WORD, WORD)}};
        *place = in_memory(type->size, address, 0);
        return true;
    }
    unsigned *next = elements ? &supply->vector : &supply->general;
    unsigned first = !elements && alignment > WORD ? roundup(*next, 2) : *next;
    *next = first + (elements ? (unsigned)elements : howmany(type->size, WORD));
    if (*next > REGISTERS_PER_CLASS)
        *place = in_memory(type->size, stack_pointer, take_stack(supply, type->size, alignment));
    else
        *place = elements ? in_registers(type->size, element_size, DWARF_V0 + first)
                          : in_registers(type->size, WORD, first);
    return true;
}

/* A large result goes to the address in x8. The callee need not keep that, so at its return the
 * place is unknown. */
size_t convention_place(const struct function_type *function, struct place *parameters,
                        struct place *result)
{
    uint64_t element_size;
    *result = (struct place){0};
    if (function->result &&
        !is_passed_by_address(function->result, count_elements(function->result, &element_size)))
        place_argument(function->result, &(struct supply){0}, result);
    for (size_t i = 0; i < function->parameter_count; i++)
        parameters[i] = (struct place){0};
    struct supply supply = {0};
    size_t count = 0;
    while (count < function->parameter_count &&
           place_argument(function->parameters[count].type, &supply, &parameters[count]))
        count++;
    return count;
}

int convention_argument_order(unsigned dwarf_register, bool *is_for_floats)
{
    *is_for_floats = dwarf_register - DWARF_V0 < REGISTERS_PER_CLASS;
    unsigned order = *is_for_floats ? dwarf_register - DWARF_V0 : dwarf_register;
    return order < REGISTERS_PER_CLASS ? (int)order : -1;
}

int32_t convention_frame_address(void)
{
    return CALL_STACK_BYTES;
}

enum value_kind convention_long_double(void)
{
    return VALUE_FLOAT;
}

enum value_kind convention_plain_char(void)
{
    return VALUE_UNSIGNED;
}
