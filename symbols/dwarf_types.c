#include "symbols/dwarf_types.h"

#include <dwarf.h>
#include <sys/param.h>

#include "arch/convention.h"

/* The classes that are shown as text, by the start of their names and by two of their members. */
static const struct {
    const char *name, *pointer, *length;
} TEXT_VIEWS[] = {
    {"basic_string_view<char,", "_M_str", "_M_len"},
    {"basic_string_view<char,", "__data_", "__size_"},
    {"basic_string_view<char,", "__data", "__size"},
    {"&str", "data_ptr", "length"},
    {"&mut str", "data_ptr", "length"},
};

#define STD_STRING_NAME "basic_string<char, std::char_traits<char>, std::allocator<char>"

static const struct value_type OPAQUE = {VALUE_OPAQUE, .alignment = 1};

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* Moves `die` to its type, past typedefs and qualifiers. False for void. */
static bool follow_type(const struct dwarf_types *types, Dwarf_Die *die)
{
    for (unsigned step = 0; step < DWARF_MAX_NESTING; step++) {
        if (!dwarf_file_follow(types->file, die, DW_AT_type))
            return false;
        dwarf_file_follow(types->file, die, DW_AT_signature);
        int tag = dwarf_tag(die);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type)
            break;
    }
    return true;
}

static bool is_plain_char(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_base_type && strcmp(dwarf_diename(die) ?: "", "char") == 0;
}

static bool is_scalar_size(uint64_t size)
{
    return size && size <= 16 && powerof2(size);
}

static const struct value_type *float_type(struct obstack *pool, const char *name, uint64_t size)
{
    if (!is_scalar_size(size) || size < sizeof(float))
        return &OPAQUE;
    bool is_long_double = size > sizeof(double) && !strstr(name, "128");
    return value_type_new(pool, is_long_double ? convention_long_double() : VALUE_FLOAT, size);
}

static const struct value_type *complex_type(struct obstack *pool, const char *name, uint64_t size)
{
    const struct value_type *part = float_type(pool, name, size / 2);
    if (part == &OPAQUE)
        return part;
    struct value_member members[] = {{"real", part, 0, 0}, {"imag", part, part->size * 8, 0}};
    struct value_type *type = value_type_new(pool, VALUE_STRUCT, size);
    type->alignment = part->alignment;
    type->members = pool_copy(pool, members, sizeof members);
    type->member_count = COUNT_OF(members);
    type->is_complex = true;
    return type;
}

static const struct value_type *base_type(struct obstack *pool, Dwarf_Die *die)
{
    uint64_t size = die_number(die, DW_AT_byte_size);
    Dwarf_Word encoding = die_number(die, DW_AT_encoding);
    if (!size) /* Rust's (). */
        return value_type_new(pool, VALUE_STRUCT, 0);
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
        return (encoding == DW_ATE_float ? float_type
                                         : complex_type)(pool, dwarf_diename(die) ?: "", size);
    if (!is_scalar_size(size))
        return &OPAQUE;
    switch (encoding) {
    case DW_ATE_boolean:
        return value_type_new(pool, VALUE_BOOLEAN, size);
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return value_type_new(pool, VALUE_SIGNED, size);
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        return value_type_new(pool, VALUE_UNSIGNED, size);
    default:
        return &OPAQUE;
    }
}

static const struct value_type *enumeration_type(struct dwarf_types *types, Dwarf_Die *die)
{
    Dwarf_Die underlying = *die;
    bool is_signed = follow_type(types, &underlying) &&
                     base_type(types->pool, &underlying)->kind == VALUE_SIGNED;
    AUTO_ARRAY ARRAY(struct enumerator) enumerators = {0};
    die_each_child(child, die)
        if (dwarf_tag(&child) == DW_TAG_enumerator && dwarf_diename(&child))
            array_push(&enumerators,
                       (struct enumerator){pool_string(types->pool, dwarf_diename(&child)),
                                           die_number(&child, DW_AT_const_value)});
    uint64_t size = die_number(die, DW_AT_byte_size);
    if (!is_scalar_size(size) || size > sizeof(uint64_t))
        return &OPAQUE;
    struct value_type *type =
        value_type_new(types->pool, is_signed ? VALUE_SIGNED : VALUE_UNSIGNED, size);
    type->enumerators = pool_copy_items(types->pool, &enumerators);
    type->enumerator_count = enumerators.count;
    return type;
}

/* libstdc++ has two layouts of this class, and libc++ a third. The namespace tells them apart. */
static bool is_std_string(Dwarf_Die *die)
{
    if (!starts_with(dwarf_diename(die), STD_STRING_NAME))
        return false;
    die_each_child(child, die)
        if (starts_with(dwarf_diename(&child), "_M_string_length"))
            return true;
    AUTO_FREE Dwarf_Die *scopes = NULL;
    return dwarf_hasattr(die, DW_AT_declaration) && dwarf_getscopes_die(die, &scopes) > 1 &&
           starts_with(dwarf_diename(&scopes[1]), "__cxx11");
}

static bool may_be_text(Dwarf_Die *die)
{
    bool may_be = starts_with(dwarf_diename(die), STD_STRING_NAME);
    for (size_t i = 0; i < COUNT_OF(TEXT_VIEWS); i++)
        may_be |= starts_with(dwarf_diename(die), TEXT_VIEWS[i].name);
    return may_be;
}

static const struct value_member *member_named(const struct value_type *type, const char *name)
{
    for (size_t i = 0; i < type->member_count; i++)
        if (type->members[i].name && strcmp(type->members[i].name, name) == 0)
            return &type->members[i];
    return NULL;
}

static const struct text_layout *text_layout_of(struct obstack *pool, const char *name,
                                                const struct value_type *type)
{
    for (size_t i = 0; i < COUNT_OF(TEXT_VIEWS); i++) {
        const struct value_member *pointer = member_named(type, TEXT_VIEWS[i].pointer);
        const struct value_member *length = member_named(type, TEXT_VIEWS[i].length);
        if (pointer && length && starts_with(name, TEXT_VIEWS[i].name))
            return pool_copy(pool,
                             &(struct text_layout){pointer->bit_offset / 8, length->bit_offset / 8},
                             sizeof(struct text_layout));
    }
    return NULL;
}

/* What a member function does with another object of its class. */
enum transfer {
    TRANSFER_NONE,
    TRANSFER_CONSTRUCTS,
    TRANSFER_MAY_CONSTRUCT, /* If its further parameters have defaults, which DWARF does not say. */
    TRANSFER_ASSIGNS_BY_MOVE,
};

static bool is_same_class(Dwarf_Die *die, Dwarf_Die *class)
{
    return die->addr == class->addr ||
           (dwarf_hasattr(die, DW_AT_declaration) &&
            strcmp(dwarf_diename(die) ?: "", dwarf_diename(class) ?: "") == 0);
}

static enum transfer transfer_of(const struct dwarf_types *types, Dwarf_Die *class,
                                 Dwarf_Die *method)
{
    const char *name = dwarf_diename(method) ?: "", *class_name = dwarf_diename(class) ?: "";
    size_t length = strcspn(class_name, "<");
    bool assigns = strcmp(name, "operator=") == 0;
    if (!assigns && (strncmp(name, class_name, length) != 0 || name[length]))
        return TRANSFER_NONE;
    unsigned count = 0;
    Dwarf_Die source;
    die_each_child(child, method)
        if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
            !dwarf_hasattr(&child, DW_AT_artificial) && !count++)
            source = child;
    if (!count || !follow_type(types, &source))
        return TRANSFER_NONE;
    bool moves = dwarf_tag(&source) == DW_TAG_rvalue_reference_type;
    if (!(moves || dwarf_tag(&source) == DW_TAG_reference_type) || !follow_type(types, &source) ||
        !is_same_class(&source, class))
        return TRANSFER_NONE;
    if (assigns)
        return moves && !dwarf_hasattr(method, DW_AT_artificial) ? TRANSFER_ASSIGNS_BY_MOVE
                                                                 : TRANSFER_NONE;
    return count == 1 ? TRANSFER_CONSTRUCTS : TRANSFER_MAY_CONSTRUCT;
}

/* gcc does not say how a class is passed, so this applies the rule of the C++ ABI: by reference if
 * it is polymorphic, if the program gives it a copy, a move or a destructor, or if it has neither a
 * copy nor a move. To declare a move assignment deletes both of the implicit ones. Returns a
 * DW_CC_pass_by_ constant, or 0 if it cannot be told. */
static Dwarf_Word infer_passing(const struct dwarf_types *types, Dwarf_Die *class)
{
    bool has_deleted = false, has_usable = false, is_doubtful = false;
    die_each_child(child, class) {
        if (die_number(&child, DW_AT_virtuality))
            return DW_CC_pass_by_reference;
        if (dwarf_tag(&child) != DW_TAG_subprogram)
            continue;
        enum transfer transfer = transfer_of(types, class, &child);
        bool constructs = transfer == TRANSFER_CONSTRUCTS;
        bool is_deleted = dwarf_hasattr(&child, DW_AT_deleted);
        has_deleted |= (constructs && is_deleted) || transfer == TRANSFER_ASSIGNS_BY_MOVE;
        has_usable |= constructs && !is_deleted;
        is_doubtful |= transfer == TRANSFER_MAY_CONSTRUCT;
        if ((constructs || starts_with(dwarf_diename(&child), "~")) && !is_deleted &&
            !dwarf_hasattr(&child, DW_AT_artificial) &&
            die_number(&child, DW_AT_defaulted) != DW_DEFAULTED_in_class)
            return DW_CC_pass_by_reference;
    }
    return has_deleted && !has_usable ? DW_CC_pass_by_reference
           : is_doubtful              ? 0
                                      : DW_CC_pass_by_value;
}

/* False if only the running program knows, as for a virtual base. */
static bool find_bit_offset(Dwarf_Die *member, uint64_t unit_size, uint64_t *out)
{
    Dwarf_Attribute attribute;
    Dwarf_Word bytes = 0;
    if (dwarf_attr(member, DW_AT_data_member_location, &attribute) &&
        dwarf_formudata(&attribute, &bytes) != 0) {
        Dwarf_Op *operations;
        size_t count;
        if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
            operations[0].atom != DW_OP_plus_uconst)
            return false;
        bytes = operations[0].number;
    }
    *out = bytes * 8 + die_number(member, DW_AT_data_bit_offset);
    /* Before DWARF 4, a bit field is counted from the highest bit of its unit. */
    if (dwarf_hasattr(member, DW_AT_bit_offset))
        *out += (die_number(member, DW_AT_byte_size) ?: unit_size) * 8 -
                die_number(member, DW_AT_bit_offset) - die_number(member, DW_AT_bit_size);
    return true;
}

static const struct value_type *type_of(struct dwarf_types *types, Dwarf_Die *owner,
                                        unsigned depth);

/* False if the member does not lie inside the struct. */
// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static bool read_member(struct dwarf_types *types, Dwarf_Die *die, uint64_t struct_size,
                        unsigned depth, struct value_member *out)
{
    const char *name = dwarf_diename(die);
    *out = (struct value_member){.name = name ? pool_string(types->pool, name) : NULL,
                                 .type = type_of(types, die, depth + 1) ?: &OPAQUE,
                                 .bit_size = (uint32_t)die_number(die, DW_AT_bit_size)};
    uint64_t bits = out->bit_size ?: out->type->size * 8;
    return find_bit_offset(die, out->type->size, &out->bit_offset) &&
           out->bit_offset <= struct_size * 8 && bits <= struct_size * 8 - out->bit_offset;
}

// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static const struct value_type *struct_type(struct dwarf_types *types, Dwarf_Die *die,
                                            unsigned depth)
{
    if (is_std_string(die))
        return &VALUE_TYPE_STD_STRING;
    uint64_t size = die_number(die, DW_AT_byte_size);
    if (dwarf_hasattr(die, DW_AT_declaration) || size > INT32_MAX)
        return &OPAQUE;
    struct value_type type = {VALUE_STRUCT, size, .alignment = 1,
                              .is_union = dwarf_tag(die) == DW_TAG_union_type};
    AUTO_ARRAY ARRAY(struct value_member) members = {0};
    bool is_packed = false, has_opaque = false;
    die_each_child(child, die) {
        int tag = dwarf_tag(&child);
        struct value_member member;
        has_opaque |= tag == DW_TAG_variant_part;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&child, DW_AT_declaration))
            continue;
        bool is_inside = read_member(types, &child, size, depth, &member);
        has_opaque |= !is_inside || member.type->kind == VALUE_OPAQUE;
        type.by_reference |= member.type->by_reference;
        type.alignment = MAX(type.alignment, member.type->alignment);
        type.alignment = MAX(type.alignment, (uint32_t)die_number(&child, DW_AT_alignment));
        is_packed |=
            is_inside && !member.bit_size && member.bit_offset / 8 % member.type->alignment;
        if (is_inside)
            array_push(&members, member);
    }
    Dwarf_Word passing = die_number(die, DW_AT_calling_convention)
                             ?: type.by_reference ? DW_CC_pass_by_reference
                                                  : infer_passing(types, die);
    type.by_reference = passing == DW_CC_pass_by_reference;
    if ((has_opaque || !passing) && !type.by_reference)
        return &OPAQUE;
    type.alignment = (uint32_t)die_number(die, DW_AT_alignment)
                         ?: (is_packed || size % type.alignment ? 1 : type.alignment);
    type.members = pool_copy_items(types->pool, &members);
    type.member_count = members.count;
    type.text = text_layout_of(types->pool, dwarf_diename(die), &type);
    return pool_copy(types->pool, &type, sizeof type);
}

// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static const struct value_type *array_type(struct dwarf_types *types, Dwarf_Die *die,
                                           unsigned depth)
{
    uint64_t lengths[VALUE_MAX_DEPTH];
    unsigned count = 0;
    die_each_child(child, die) {
        if (depth + count == VALUE_MAX_DEPTH)
            return &OPAQUE;
        lengths[count++] = dwarf_hasattr(&child, DW_AT_upper_bound)
                               ? die_number(&child, DW_AT_upper_bound) + 1
                               : die_number(&child, DW_AT_count);
    }
    const struct value_type *element = count ? type_of(types, die, depth + count) : NULL;
    if (!element)
        return &OPAQUE;
    Dwarf_Die element_die = *die;
    bool is_vector = dwarf_hasattr(die, DW_AT_GNU_vector);
    bool are_characters = follow_type(types, &element_die) && is_plain_char(&element_die);
    struct value_type *type =
        value_type_array(types->pool, element, lengths[--count], are_characters && !is_vector);
    while (count)
        type = value_type_array(types->pool, type, lengths[--count], false);
    if (is_vector && (!type->size || !powerof2(type->size)))
        return &OPAQUE;
    type->is_vector = is_vector;
    type->alignment = is_vector ? (uint32_t)type->size : type->alignment;
    return type;
}

/* What a pointer leads to is converted only if it may be text, so that linked types stay cheap. */
// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static const struct value_type *pointer_type(struct dwarf_types *types, Dwarf_Die *die,
                                             unsigned depth)
{
    Dwarf_Die target = *die;
    bool has_target = follow_type(types, &target);
    bool is_reference = dwarf_tag(die) != DW_TAG_pointer_type;
    if (has_target && is_reference && may_be_text(&target))
        return value_type_reference(types->pool, type_of(types, die, depth + 1));
    enum value_kind kind = !has_target                                    ? VALUE_POINTER
                           : dwarf_tag(&target) == DW_TAG_subroutine_type ? VALUE_FUNCTION
                           : is_plain_char(&target) && !is_reference      ? VALUE_STRING
                                                                          : VALUE_POINTER;
    return value_type_new(types->pool, kind, sizeof(target_addr));
}

// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static const struct value_type *convert(struct dwarf_types *types, Dwarf_Die *die, unsigned depth)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type:
        return base_type(types->pool, die);
    case DW_TAG_enumeration_type:
        return enumeration_type(types, die);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return pointer_type(types, die, depth);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return struct_type(types, die, depth);
    case DW_TAG_array_type:
        return array_type(types, die, depth);
    default:
        return &OPAQUE;
    }
}

/* The depth is part of the key, since a type that is met deeper has less room for its own nesting.
 */
// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static const struct value_type *type_of(struct dwarf_types *types, Dwarf_Die *owner, unsigned depth)
{
    Dwarf_Die die = *owner;
    if (!follow_type(types, &die))
        return dwarf_hasattr(&die, DW_AT_type) ? &OPAQUE : NULL;
    if (depth >= VALUE_MAX_DEPTH)
        return &OPAQUE;
    uint32_t index = index_map_intern(
        &types->known, (struct index_key){(uintptr_t)die.addr, depth, 0}, types->types.count);
    if (index == types->types.count) {
        array_push(&types->types, &OPAQUE);
        const struct value_type *type = convert(types, &die, depth);
        types->types.items[index] = type;
    }
    return types->types.items[index];
}

const struct value_type *dwarf_types_of(struct dwarf_types *types, Dwarf_Die *owner)
{
    return type_of(types, owner, 0);
}

void dwarf_types_free(struct dwarf_types *types)
{
    index_map_free(&types->known);
    array_free(&types->types);
}
