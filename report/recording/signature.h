/* A signature says which values are recorded for a function, and how to read them.
 *
 * The values of a call arrive as a few fetches, each either some words or a text. Any of them may
 * be missing, as when memory could not be read. A field says where in those its value is. */
#pragma once

#include "base/value_type.h"

/* In place of a fetch: the value is the field's `constant`. */
#define FETCH_NONE_NEEDED (NO_INDEX - 1)

/* As a fetch's count of words. */
#define FETCH_IS_TEXT 0

/* Bounds that a reader may rely on. */
#define SIGNATURE_MAX_FIELDS 1024
#define SIGNATURE_MAX_FETCHES 255
#define FETCH_MAX_WORDS 30
#define FETCH_MAX_TEXT 200

/* An argument, a result, or a member or an element of one. */
struct field {
    const char *name;      /* NULL for an element, and for the result. */
    enum value_kind kind;  /* Any object that is shown as text is a VALUE_STRING. */
    uint32_t member_count; /* Each of them follows, with its own members. */
    uint32_t fetch;        /* Counted within the signature. NO_INDEX if the value is unknown. */
    uint32_t bit_offset, bits;
    uint64_t constant;
    uint32_t text; /* The fetch with a string's characters or a function's symbol, or NO_INDEX. */
    bool is_cut;   /* VALUE_CHARACTERS: the array is longer than `bits`. */
    const struct enumerator *enumerators;
    size_t enumerator_count;
};

/* The fetches of a recording are numbered through all its signatures. */
struct signature {
    uint32_t function;
    uint32_t parameter_count; /* The result's field, if there is one, follows theirs. */
    const struct field *fields;
    size_t field_count;
    const uint32_t *fetch_words;
    size_t fetch_count;
};

/* The field after this one and all its members. */
const struct field *field_next(const struct field *field);

/* The result's field, or NULL for void. */
const struct field *signature_result(const struct signature *signature);

/* What the result is called beside the arguments: "result", or "return" if one has that name. */
const char *signature_result_name(const struct signature *signature);

struct Stored__Signature;

/* The message for the tables. It lives in `pool`, and points into the signature. */
struct Stored__Signature *signature_store(const struct signature *signature, struct obstack *pool);

/* Copies a message into `pool`. False if it does not hold together. `function` is not checked. */
bool signature_load(const struct Stored__Signature *stored, struct obstack *pool,
                    struct signature *out);
