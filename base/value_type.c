#include "base/value_type.h"

const struct value_type VALUE_TYPE_STD_STRING = {
    .kind = VALUE_STRUCT,
    .size = 32,
    .alignment = sizeof(target_addr),
    .by_reference = true,
    .text = &(const struct text_layout){.pointer_offset = 0, .length_offset = 8},
};

struct value_type *value_type_new(struct obstack *pool, enum value_kind kind, uint64_t size)
{
    struct value_type type = {.kind = kind, .size = size, .alignment = (uint32_t)size ?: 1};
    return pool_copy(pool, &type, sizeof type);
}

struct value_type *value_type_array(struct obstack *pool, const struct value_type *element,
                                    uint64_t count, bool are_characters)
{
    uint64_t size;
    if (element->kind == VALUE_OPAQUE || __builtin_mul_overflow(element->size, count, &size) ||
        size > INT32_MAX)
        return value_type_new(pool, VALUE_OPAQUE, 0);
    struct value_type *type =
        value_type_new(pool, are_characters ? VALUE_CHARACTERS : VALUE_ARRAY, size);
    type->element = element;
    type->alignment = element->alignment;
    type->by_reference = element->by_reference;
    return type;
}

struct value_type *value_type_reference(struct obstack *pool, const struct value_type *target)
{
    struct value_type *type = value_type_new(pool, VALUE_POINTER, sizeof(target_addr));
    type->text = target && target->kind == VALUE_STRUCT ? target->text : NULL;
    return type;
}
