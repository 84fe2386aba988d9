/* The System V convention. Each eight bytes of a value get a class, which says what kind of
 * register they travel in. A value that does not fit whole in the registers that are left goes on
 * the stack.
 */
#include "arch/convention.h"

#include <sys/param.h>

#include "arch/machine.h"
#include "arch/x86_64/dwarf_registers.h"

#define WORD 8
#define MAX_WORDS 2

enum word_class {
    CLASS_NONE, /* Padding. */
    CLASS_INTEGER,
    CLASS_SSE,
    CLASS_SSE_UP, /* The upper half of the same register. */
    CLASS_X87,
    CLASS_X87_UP,
    CLASS_MEMORY,
    CLASS_UNKNOWN,
};

struct classes {
    enum word_class words[MAX_WORDS];
    bool has_gap[MAX_WORDS]; /* One that no alignment explains. */
};

/* The registers that are still free. */
struct supply {
    const uint8_t *integers, *integers_end;
    unsigned next_float;
};

static const uint8_t INTEGER_ARGUMENTS[] = {DWARF_RDI, DWARF_RSI, DWARF_RDX,
                                            DWARF_RCX, DWARF_R8,  DWARF_R9};
static const uint8_t INTEGER_RESULTS[] = {DWARF_RAX, DWARF_RDX};

static enum word_class merged(enum word_class a, enum word_class b)
{
    enum word_class low = MIN(a, b), high = MAX(a, b);
    if (low == high || low == CLASS_NONE || high >= CLASS_MEMORY)
        return high;
    if (low == CLASS_INTEGER)
        return low;
    return high >= CLASS_X87 ? CLASS_MEMORY : CLASS_SSE;
}

/* Gives `first` to the word in which the bits start, and `rest` to any further one. */
static void mark(struct classes *classes, uint64_t bit_offset, uint64_t bits, enum word_class first,
                 enum word_class rest)
{
    for (uint64_t word = bit_offset / 64; word * 64 < bit_offset + bits; word++, first = rest) {
        enum word_class *known = &classes->words[MIN(word, MAX_WORDS - 1)];
        *known = merged(*known, word < MAX_WORDS ? first : CLASS_UNKNOWN);
    }
}

/* Such a gap may be a bit field with no name. Debug information leaves those out, and gcc, unlike
 * clang, counts them as integers. The one byte of an empty class is no gap. */
static void mark_gaps(const struct value_type *type, uint64_t bit_offset, struct classes *classes)
{
    uint64_t end = 0;
    for (size_t i = 0; i <= type->member_count; i++) {
        const struct value_member *member = i < type->member_count ? &type->members[i] : NULL;
        uint64_t next = member ? member->bit_offset : type->size * 8;
        uint64_t alignment = member ? member->type->alignment : type->alignment;
        if (next > roundup(end, alignment * 8) && type->size > 1)
            for (uint64_t at = bit_offset + end; at < bit_offset + next; at += 8)
                classes->has_gap[MIN(at / 64, MAX_WORDS - 1)] = true;
        if (member)
            end = MAX(end, next + (member->bit_size ?: member->type->size * 8));
    }
}

// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static void classify_at(const struct value_type *type, uint64_t bit_offset, struct classes *classes)
{
    uint64_t bits = type->size * 8;
    /* Compilers disagree on small vectors, on those of one element, and on flexible arrays. */
    bool is_disputed = type->is_vector ? type->size < WORD || type->size == type->element->size
                                       : type->element && !type->size;
    if (type->kind == VALUE_OPAQUE || type->size > MAX_WORDS * WORD || is_disputed) {
        classes->words[0] = CLASS_UNKNOWN;
    } else if (type->kind == VALUE_STRUCT) {
        mark_gaps(type, bit_offset, classes);
        for (size_t i = 0; i < type->member_count; i++) {
            const struct value_member *member = &type->members[i];
            if (member->bit_size)
                mark(classes, bit_offset + member->bit_offset, member->bit_size, CLASS_INTEGER,
                     CLASS_INTEGER);
            else
                classify_at(member->type, bit_offset + member->bit_offset, classes);
        }
    } else if (type->element && !type->is_vector) {
        for (uint64_t at = 0; at < bits; at += type->element->size * 8)
            classify_at(type->element, bit_offset + at, classes);
    } else if (bit_offset / 8 % type->alignment) {
        mark(classes, bit_offset, bits, CLASS_MEMORY, CLASS_MEMORY);
    } else if (type->kind == VALUE_FLOAT || type->is_vector) {
        mark(classes, bit_offset, bits, CLASS_SSE, CLASS_SSE_UP);
    } else if (type->kind == VALUE_EXTENDED) {
        mark(classes, bit_offset, bits, CLASS_X87, CLASS_X87_UP);
    } else {
        mark(classes, bit_offset, bits, CLASS_INTEGER, CLASS_INTEGER);
    }
}

/* Such a value is in a register or in memory, according to the compiler's options. */
// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static bool is_one_wide_vector(const struct value_type *type)
{
    for (size_t i = 0; i < type->member_count; i++)
        if (type->members[i].type->size == type->size && is_one_wide_vector(type->members[i].type))
            return true;
    return type->is_vector || (type->element && type->element->size == type->size &&
                               is_one_wide_vector(type->element));
}

/* A value that is not in registers has the reason in its first word. */
static struct classes classify(const struct value_type *type)
{
    if (type->kind != VALUE_OPAQUE && type->size > MAX_WORDS * WORD)
        return (struct classes){.words = {is_one_wide_vector(type) ? CLASS_UNKNOWN : CLASS_MEMORY}};
    struct classes classes = {0};
    classify_at(type, 0, &classes);
    enum word_class *words = classes.words;
    if (MAX(words[0], words[1]) >= CLASS_MEMORY)
        return (struct classes){.words = {MAX(words[0], words[1])}};
    for (size_t i = 0; i < MAX_WORDS; i++)
        if (classes.has_gap[i] && words[i] != CLASS_INTEGER)
            return (struct classes){.words = {CLASS_UNKNOWN}};
    if (words[1] == CLASS_X87_UP && words[0] != CLASS_X87)
        return (struct classes){.words = {CLASS_MEMORY}};
    if (words[1] == CLASS_SSE_UP && words[0] != CLASS_SSE)
        words[1] = CLASS_SSE;
    return classes;
}

static unsigned count_of(struct classes classes, enum word_class wanted)
{
    return (classes.words[0] == wanted) + (classes.words[1] == wanted);
}

static bool fits(struct classes classes, const struct supply *supply)
{
    return classes.words[0] < CLASS_X87 &&
           count_of(classes, CLASS_INTEGER) <= supply->integers_end - supply->integers &&
           count_of(classes, CLASS_SSE) <= FLOAT_ARGUMENT_REGISTERS - supply->next_float;
}

static struct place in_registers(uint64_t size, struct classes classes, struct supply *supply)
{
    struct place place = {0};
    for (unsigned word = 0; word < MAX_WORDS; word++) {
        enum word_class class = classes.words[word];
        struct piece piece = {.offset = word * WORD, .size = MIN(WORD, size - word * WORD)};
        if (class == CLASS_SSE_UP || class == CLASS_X87_UP) {
            place.pieces[0].size += piece.size;
        } else if (class != CLASS_NONE) {
            piece.at.base = class == CLASS_INTEGER ? *supply->integers++
                            : class == CLASS_SSE   ? DWARF_XMM0 + supply->next_float++
                                                   : DWARF_ST0;
            place.pieces[place.count++] = piece;
        }
    }
    return place;
}

static struct place in_memory(uint64_t size, struct operand address, int32_t displacement)
{
    return (struct place){
        1, {{.size = size, .kind = PIECE_MEMORY, .at = address, .displacement = displacement}}};
}

/* False if it is not known whether the caller passes an address for the result. */
static bool place_result(const struct value_type *type, struct supply *arguments,
                         struct place *place)
{
    if (type->is_complex && type->size > MAX_WORDS * WORD)
        return type->members[0].type->kind == VALUE_EXTENDED; /* In two x87 registers. */
    struct classes classes = classify(type);
    if (type->by_reference || classes.words[0] == CLASS_MEMORY) {
        arguments->integers++;
        *place = in_memory(type->size, (struct operand){.base = DWARF_RAX}, 0);
        return true;
    }
    struct supply supply = {INTEGER_RESULTS, INTEGER_RESULTS + COUNT_OF(INTEGER_RESULTS), 0};
    if (classes.words[0] != CLASS_UNKNOWN)
        *place = in_registers(type->size, classes, &supply);
    return classes.words[0] != CLASS_UNKNOWN;
}

/* `stack` counts the bytes of the arguments that are on it so far. */
static bool place_argument(const struct value_type *type, struct supply *supply, uint64_t *stack,
                           struct place *place)
{
    struct operand stack_pointer = {.base = DWARF_STACK_POINTER};
    if (type->by_reference) {
        struct operand address = {DWARF_STACK_POINTER, 1, {CALL_STACK_BYTES + *stack}};
        if (supply->integers < supply->integers_end)
            address = (struct operand){.base = *supply->integers++};
        else
            *stack += WORD;
        *place = in_memory(type->size, address, 0);
        return true;
    }
    struct classes classes = classify(type);
    if (fits(classes, supply)) {
        *place = in_registers(type->size, classes, supply);
        return true;
    }
    /* Before version 18, clang splits a 128-bit integer, or aligns it to only 8 bytes. */
    bool is_disputed = type->kind <= VALUE_UNSIGNED && type->size > WORD &&
                       (supply->integers < supply->integers_end || *stack % type->size);
    uint64_t start = roundup(*stack, MAX(WORD, type->alignment));
    *stack = roundup(start + type->size, WORD);
    if (classes.words[0] == CLASS_UNKNOWN || is_disputed || *stack > INT32_MAX / 2)
        return false;
    *place = in_memory(type->size, stack_pointer, (int32_t)(CALL_STACK_BYTES + start));
    return true;
}

size_t convention_place(const struct function_type *function, struct place *parameters,
                        struct place *result)
{
    struct supply supply = {INTEGER_ARGUMENTS, INTEGER_ARGUMENTS + COUNT_OF(INTEGER_ARGUMENTS), 0};
    *result = (struct place){0};
    for (size_t i = 0; i < function->parameter_count; i++)
        parameters[i] = (struct place){0};
    if (function->result && !place_result(function->result, &supply, result))
        return 0;
    size_t count = 0;
    for (uint64_t stack = 0; count < function->parameter_count; count++)
        if (!place_argument(function->parameters[count].type, &supply, &stack, &parameters[count]))
            break;
    return count;
}

int convention_argument_order(unsigned dwarf_register, bool *is_for_floats)
{
    *is_for_floats = dwarf_register - DWARF_XMM0 < FLOAT_ARGUMENT_REGISTERS;
    for (size_t i = 0; i < COUNT_OF(INTEGER_ARGUMENTS); i++)
        if (INTEGER_ARGUMENTS[i] == dwarf_register)
            return (int)i;
    return *is_for_floats ? (int)(dwarf_register - DWARF_XMM0) : -1;
}

int32_t convention_frame_address(void)
{
    return CALL_STACK_BYTES;
}

enum value_kind convention_long_double(void)
{
    return VALUE_EXTENDED;
}

enum value_kind convention_plain_char(void)
{
    return VALUE_SIGNED;
}
