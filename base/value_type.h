/* The types of arguments and results, as far as they decide where a value is passed and how it is
 * shown. They come from debug information or from a prototype, and live in a pool. */
#pragma once

#include "base/pool.h"
#include "base/types.h"

/* Recordings hold these numbers. */
enum value_kind {
    VALUE_OPAQUE, /* Nothing is known of it, not even how it is passed. */
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_BOOLEAN,
    VALUE_FLOAT,    /* IEEE 754 of 4, 8 or 16 bytes. */
    VALUE_EXTENDED, /* The 80-bit format, in 16 bytes. */
    VALUE_POINTER,
    VALUE_FUNCTION,   /* A pointer to one. */
    VALUE_STRING,     /* A pointer to characters that end in a zero. */
    VALUE_CHARACTERS, /* An array of them. */
    VALUE_STRUCT,     /* Also a class or a union. */
    VALUE_ARRAY,
    VALUE_KIND_COUNT
};

/* Types nest no deeper, which bounds every recursion over them. */
#define VALUE_MAX_DEPTH 16

struct enumerator {
    const char *name;
    uint64_t value;
};

struct value_member {
    const char *name; /* NULL for a base class or an anonymous member. */
    const struct value_type *type;
    uint64_t bit_offset;
    uint32_t bit_size; /* 0 unless it is a bit field. */
};

/* Where an object such as std::string has the address of its characters, and their number. */
struct text_layout {
    uint32_t pointer_offset, length_offset;
};

struct value_type {
    enum value_kind kind;
    uint64_t size;
    uint32_t alignment;

    const struct enumerator *enumerators; /* Of an integer. */
    size_t enumerator_count;

    const struct value_member *members; /* Of a struct. */
    size_t member_count;
    bool is_union;
    bool by_reference; /* C++ may not copy it bit by bit, so a call passes the address of a copy. */

    const struct value_type *element; /* Of an array. */
    bool is_vector;                   /* An array that is passed in one register. */
    bool is_complex;                  /* A struct of a real and an imaginary part. */

    /* A struct that is shown as text, or a reference to one. Otherwise NULL. */
    const struct text_layout *text;
};

struct parameter {
    const char *name; /* Or NULL. */
    const struct value_type *type;
};

#define FUNCTION_MAX_PARAMETERS 256

struct function_type {
    const struct parameter *parameters;
    size_t parameter_count;
    const struct value_type *result; /* NULL for void. */
};

static inline void *pool_copy(struct obstack *pool, const void *bytes, size_t size)
{
    return size ? memcpy(pool_alloc(pool, size), bytes, size) : NULL;
}

/* A copy of the items of an array (base/array.h). */
#define pool_copy_items(pool, array)                                                               \
    pool_copy(pool, (array)->items, (array)->count * sizeof *(array)->items)

/* A type that is aligned to its size, as scalars are. The caller may fill in more. */
struct value_type *value_type_new(struct obstack *pool, enum value_kind kind, uint64_t size);

/* `are_characters` makes it VALUE_CHARACTERS. */
struct value_type *value_type_array(struct obstack *pool, const struct value_type *element,
                                    uint64_t count, bool are_characters);

/* A reference, which is shown as the text that it refers to, or else as an address. */
struct value_type *value_type_reference(struct obstack *pool, const struct value_type *target);

/* libstdc++'s std::string, whose members debug information often leaves out. */
extern const struct value_type VALUE_TYPE_STD_STRING;
