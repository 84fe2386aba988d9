#include "report/recording/signature.h"

#include "report/recording/tables.pb-c.h"

#define POOL_ITEMS(pool, pointer, count) ((pointer) = pool_alloc(pool, (count) * sizeof *(pointer)))

const struct field *field_next(const struct field *field)
{
    for (size_t left = 1; left; field++)
        left += field->member_count - (size_t)1;
    return field;
}

const struct field *signature_result(const struct signature *signature)
{
    const struct field *field = signature->fields;
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        field = field_next(field);
    return field < signature->fields + signature->field_count ? field : NULL;
}

const char *signature_result_name(const struct signature *signature)
{
    const struct field *field = signature->fields;
    for (uint32_t i = 0; i < signature->parameter_count; i++, field = field_next(field))
        if (field->name && strcmp(field->name, "result") == 0)
            return "return";
    return "result";
}

static Stored__Field *store_field(const struct field *field, struct obstack *pool)
{
    Stored__Field stored = {.base = PROTOBUF_C_MESSAGE_INIT(&stored__field__descriptor),
                            .name = (char *)(field->name ?: ""),
                            .kind = field->kind,
                            .member_count = field->member_count,
                            .fetch = field->fetch,
                            .bit_offset = field->bit_offset,
                            .bits = field->bits,
                            .constant = field->constant,
                            .text = field->text,
                            .is_cut = field->is_cut,
                            .n_enumerator_names = field->enumerator_count,
                            .n_enumerator_values = field->enumerator_count};
    POOL_ITEMS(pool, stored.enumerator_names, field->enumerator_count);
    POOL_ITEMS(pool, stored.enumerator_values, field->enumerator_count);
    for (size_t i = 0; i < field->enumerator_count; i++) {
        stored.enumerator_names[i] = (char *)field->enumerators[i].name;
        stored.enumerator_values[i] = field->enumerators[i].value;
    }
    return pool_copy(pool, &stored, sizeof stored);
}

Stored__Signature *signature_store(const struct signature *signature, struct obstack *pool)
{
    Stored__Signature stored = {.base = PROTOBUF_C_MESSAGE_INIT(&stored__signature__descriptor),
                                .function = signature->function,
                                .parameter_count = signature->parameter_count,
                                .n_fields = signature->field_count,
                                .n_fetch_words = signature->fetch_count,
                                .fetch_words = (uint32_t *)signature->fetch_words};
    POOL_ITEMS(pool, stored.fields, signature->field_count);
    for (size_t i = 0; i < signature->field_count; i++)
        stored.fields[i] = store_field(&signature->fields[i], pool);
    return pool_copy(pool, &stored, sizeof stored);
}

static bool has_sound_size(const Stored__Field *field)
{
    switch (field->kind) {
    case VALUE_CHARACTERS:
        return field->bit_offset % 8 == 0 && field->bits <= FETCH_MAX_TEXT * 8;
    case VALUE_STRUCT:
    case VALUE_ARRAY:
        return field->fetch == NO_INDEX;
    default:
        return field->bits <= 128 && !field->member_count &&
               (field->bits || field->fetch == NO_INDEX);
    }
}

static bool is_sound(const Stored__Signature *signature, const Stored__Field *field)
{
    const uint32_t *words = signature->fetch_words;
    uint64_t end = (uint64_t)field->bit_offset + field->bits;
    bool is_inside = field->fetch == NO_INDEX ||
                     (field->fetch == FETCH_NONE_NEEDED ? end <= 64
                                                        : field->fetch < signature->n_fetch_words &&
                                                              end <= words[field->fetch] * 64);
    bool has_text = field->text == NO_INDEX ||
                    (field->text < signature->n_fetch_words && words[field->text] == FETCH_IS_TEXT);
    return is_inside && has_text && field->kind < VALUE_KIND_COUNT && has_sound_size(field) &&
           (field->kind >= VALUE_STRUCT || !field->member_count) &&
           field->n_enumerator_names == field->n_enumerator_values;
}

/* Whether the fields are one tree for each parameter, and at most one more. */
static bool nests_soundly(const Stored__Signature *stored)
{
    uint64_t left[VALUE_MAX_DEPTH + 2], trees = 0;
    size_t depth = 0;
    for (size_t i = 0; i < stored->n_fields; i++) {
        if (depth == COUNT_OF(left))
            return false;
        trees += !depth;
        if (depth)
            left[depth - 1]--;
        left[depth++] = stored->fields[i]->member_count;
        while (depth && !left[depth - 1])
            depth--;
    }
    return !depth && trees - stored->parameter_count <= 1;
}

static struct field load_field(const Stored__Field *stored, struct obstack *pool)
{
    struct enumerator *enumerators;
    POOL_ITEMS(pool, enumerators, stored->n_enumerator_names);
    for (size_t i = 0; i < stored->n_enumerator_names; i++)
        enumerators[i] = (struct enumerator){pool_string(pool, stored->enumerator_names[i]),
                                             stored->enumerator_values[i]};
    return (struct field){.name = *stored->name ? pool_string(pool, stored->name) : NULL,
                          .kind = stored->kind,
                          .member_count = stored->member_count,
                          .fetch = stored->fetch,
                          .bit_offset = stored->bit_offset,
                          .bits = stored->bits,
                          .constant = stored->constant,
                          .text = stored->text,
                          .is_cut = stored->is_cut,
                          .enumerators = enumerators,
                          .enumerator_count = stored->n_enumerator_names};
}

bool signature_load(const Stored__Signature *stored, struct obstack *pool, struct signature *out)
{
    if (stored->n_fields > SIGNATURE_MAX_FIELDS || stored->n_fetch_words > SIGNATURE_MAX_FETCHES ||
        !nests_soundly(stored))
        return false;
    for (size_t i = 0; i < stored->n_fetch_words; i++)
        if (stored->fetch_words[i] > FETCH_MAX_WORDS)
            return false;
    struct field *fields;
    POOL_ITEMS(pool, fields, stored->n_fields);
    for (size_t i = 0; i < stored->n_fields; i++) {
        if (!is_sound(stored, stored->fields[i]))
            return false;
        fields[i] = load_field(stored->fields[i], pool);
    }
    *out = (struct signature){
        stored->function,
        stored->parameter_count,
        fields,
        stored->n_fields,
        pool_copy(pool, stored->fetch_words, stored->n_fetch_words * sizeof *stored->fetch_words),
        stored->n_fetch_words};
    return true;
}
