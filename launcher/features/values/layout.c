#include "launcher/features/values/layout.h"

#include <sys/param.h>

_Static_assert(VALUE_MAX_WORDS == FETCH_MAX_WORDS && VALUE_MAX_TEXT == FETCH_MAX_TEXT,
               "a recording holds what an event holds");

#define WORD 8

/* A struct or an array with more fields than this is shown as unknown. */
#define MAX_FIELDS_IN_VALUE 128

/* One argument or the result, while it is laid out. */
struct walk {
    struct value_layout *layout;
    const struct place *place;
    bool at_return;
    bool in_union; /* Its bytes may be another member's, so no pointer is followed. */
};

static const struct field UNKNOWN = {.fetch = NO_INDEX, .text = NO_INDEX};

static const struct piece *piece_at(const struct place *place, uint64_t offset)
{
    for (unsigned i = 0; i < place->count; i++)
        if (offset - place->pieces[i].offset < place->pieces[i].size)
            return &place->pieces[i];
    return NULL;
}

static uint32_t add_fetch(const struct walk *walk, struct fetch fetch, enum value_form form)
{
    struct value_layout *layout = walk->layout;
    if (layout->fetches.count == SIGNATURE_MAX_FETCHES)
        return NO_INDEX;
    array_push(&layout->fetches, (struct laid_out_fetch){fetch, form, walk->at_return});
    return (uint32_t)layout->fetches.count - 1;
}

/* Puts the words in a fetch, next to each other, unless it has them so already. */
static bool share_registers(struct fetch *fetch, const struct register_word *words, uint32_t count,
                            uint32_t *first)
{
    for (*first = 0; *first + count <= VALUE_MAX_WORDS; ++*first) {
        uint32_t present = MIN(count, fetch->word_count - *first);
        if (memcmp(&fetch->registers[*first], words, present * sizeof *words) != 0)
            continue;
        memcpy(&fetch->registers[*first], words, count * sizeof *words);
        fetch->word_count = MAX(fetch->word_count, *first + count);
        return true;
    }
    return false;
}

/* A value may run on from one register's word into another's, if it fills the first to its end. */
static void locate_in_registers(const struct walk *walk, uint64_t start, uint64_t end,
                                struct field *field)
{
    struct register_word words[2];
    uint32_t count = 0, first;
    for (uint64_t at = start; at < end;) {
        const struct piece *piece = piece_at(walk->place, at);
        uint64_t inner = piece ? at - piece->offset : 0;
        if (!piece || piece->kind != PIECE_REGISTER || count == COUNT_OF(words) ||
            inner >= 2 * WORD || (count && inner % WORD))
            return;
        field->bit_offset += inner % WORD * 8;
        words[count++] = (struct register_word){(uint8_t)piece->at.base, (uint8_t)(inner / WORD)};
        at += WORD - inner % WORD;
        if (MIN(at, end) > (uint64_t)piece->offset + piece->size)
            return;
    }
    struct laid_out_fetch *fetches = walk->layout->fetches.items;
    uint32_t index = 0;
    while (index < walk->layout->fetches.count &&
           !(fetches[index].at_return == walk->at_return &&
             fetches[index].fetch.kind == FETCH_REGISTERS &&
             share_registers(&fetches[index].fetch, words, count, &first)))
        index++;
    if (index == walk->layout->fetches.count) {
        struct fetch fresh = {.kind = FETCH_REGISTERS};
        share_registers(&fresh, words, count, &first);
        index = add_fetch(walk, fresh, FORM_WORDS);
    }
    field->fetch = index;
    field->bit_offset += first * 64;
}

static void locate_in_memory(const struct walk *walk, struct operand address, int64_t start,
                             uint64_t size, struct field *field)
{
    int64_t end = start + (int64_t)size;
    struct laid_out_fetch *found = NULL;
    array_each(known, &walk->layout->fetches)
        if (known->at_return == walk->at_return && known->fetch.kind == FETCH_MEMORY &&
            memcmp(&known->fetch.at, &address, sizeof address) == 0 &&
            start >= known->fetch.displacement &&
            end <= known->fetch.displacement + VALUE_MAX_WORDS * WORD)
            found = known;
    field->fetch =
        found
            ? (uint32_t)(found - walk->layout->fetches.items)
            : add_fetch(walk,
                        (struct fetch){FETCH_MEMORY, .at = address, .displacement = (int32_t)start},
                        FORM_WORDS);
    if (field->fetch == NO_INDEX)
        return;
    struct fetch *fetch = &walk->layout->fetches.items[field->fetch].fetch;
    fetch->word_count = MAX(fetch->word_count, howmany(end - fetch->displacement, WORD));
    field->bit_offset += (uint32_t)(start - fetch->displacement) * 8;
}

/* A field for these bits of the value. */
static struct field locate(const struct walk *walk, uint64_t bit_offset, uint32_t bits)
{
    uint64_t start = bit_offset / 8, end = howmany(bit_offset + bits, 8);
    const struct piece *piece = piece_at(walk->place, start);
    struct field field = UNKNOWN;
    field.bits = bits;
    field.bit_offset = bit_offset % 8;
    if (!piece || !bits)
        return field;
    bool is_inside = end <= (uint64_t)piece->offset + piece->size;
    if (piece->kind == PIECE_REGISTER) {
        locate_in_registers(walk, start, end, &field);
    } else if (piece->kind == PIECE_MEMORY && is_inside) {
        locate_in_memory(walk, piece->at, piece->displacement + (int64_t)(start - piece->offset),
                         end - start, &field);
    } else if (is_inside) {
        field.fetch = FETCH_NONE_NEEDED;
        field.constant = piece->constant >> (start - piece->offset) * 8;
    }
    return field;
}

static bool add_load(struct operand *operand, int64_t offset)
{
    if (operand->load_count == OPERAND_MAX_LOADS || offset > INT32_MAX)
        return false;
    operand->offsets[operand->load_count++] = (int32_t)offset;
    return true;
}

/* The word at `offset` in the value, as a stub can get it. */
static bool find_operand(const struct walk *walk, uint64_t offset, struct operand *out)
{
    const struct piece *piece = piece_at(walk->place, offset);
    if (!piece || offset + WORD > (uint64_t)piece->offset + piece->size || walk->in_union)
        return false;
    *out = piece->at;
    if (piece->kind == PIECE_MEMORY)
        return add_load(out, piece->displacement + (int64_t)(offset - piece->offset));
    bool is_for_floats;
    convention_argument_order(piece->at.base, &is_for_floats);
    return piece->kind == PIECE_REGISTER && offset == piece->offset && !is_for_floats;
}

/* The fetch for what the value at `offset` leads to, or NO_INDEX. */
static uint32_t add_text(const struct walk *walk, const struct value_type *type, uint64_t offset)
{
    struct fetch fetch = {.kind = type->text                   ? FETCH_COUNTED_TEXT
                                  : type->kind == VALUE_STRING ? FETCH_STRING
                                                               : FETCH_OPERAND};
    bool is_found;
    if (type->kind == VALUE_STRUCT)
        is_found = find_operand(walk, offset + type->text->pointer_offset, &fetch.at) &&
                   find_operand(walk, offset + type->text->length_offset, &fetch.length);
    else if (type->text)
        is_found = find_operand(walk, offset, &fetch.at) &&
                   find_operand(walk, offset, &fetch.length) &&
                   add_load(&fetch.at, type->text->pointer_offset) &&
                   add_load(&fetch.length, type->text->length_offset);
    else
        is_found = find_operand(walk, offset, &fetch.at);
    return is_found
               ? add_fetch(walk, fetch, type->kind == VALUE_FUNCTION ? FORM_FUNCTION : FORM_TEXT)
               : NO_INDEX;
}

/* Text that cannot be read is shown by its address. */
static struct field text_field(const struct walk *walk, const struct value_type *type,
                               uint64_t offset)
{
    uint64_t pointer = offset + (type->kind == VALUE_STRUCT ? type->text->pointer_offset : 0);
    struct field field = locate(walk, pointer * 8, WORD * 8);
    field.kind = type->kind == VALUE_FUNCTION ? VALUE_FUNCTION : VALUE_STRING;
    field.text = add_text(walk, type, offset);
    return field;
}

static struct field plain_field(const struct walk *walk, const struct value_member *member)
{
    const struct value_type *type = member->type;
    uint64_t size = type->kind == VALUE_EXTENDED ? 10 : MIN(type->size, VALUE_MAX_TEXT);
    bool is_readable = type->kind != VALUE_OPAQUE && member->bit_size <= size * 8;
    struct field field =
        is_readable ? locate(walk, member->bit_offset, member->bit_size ?: size * 8) : UNKNOWN;
    field.kind = type->kind;
    field.is_cut = type->size > VALUE_MAX_TEXT;
    field.enumerators = type->enumerators;
    field.enumerator_count = type->enumerator_count;
    return field;
}

static bool has_members(const struct value_type *type)
{
    return type->kind >= VALUE_STRUCT && !type->text;
}

static uint64_t member_count(const struct value_type *type)
{
    if (type->kind == VALUE_ARRAY)
        return type->size ? type->size / type->element->size : 0;
    return has_members(type) ? type->member_count : 0;
}

static struct value_member member_of(const struct value_member *whole, uint64_t index)
{
    const struct value_type *type = whole->type;
    struct value_member member =
        type->kind == VALUE_ARRAY
            ? (struct value_member){.type = type->element,
                                    .bit_offset = index * type->element->size * 8}
            : type->members[index];
    member.bit_offset += whole->bit_offset;
    return member;
}

/* Counts no further than just past the limit. */
// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static size_t count_fields(const struct value_member *whole)
{
    size_t count = 1;
    for (uint64_t i = 0; i < member_count(whole->type) && count <= MAX_FIELDS_IN_VALUE; i++) {
        struct value_member member = member_of(whole, i);
        count += count_fields(&member);
    }
    return count;
}

static void add_field(struct walk walk, const struct value_member *member, size_t room);

/* The members of a base class or of an anonymous struct count as the outer one's own. Returns how
 * many were added. */
// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static uint32_t add_members(struct walk walk, const struct value_member *whole)
{
    uint32_t added = 0;
    walk.in_union |= whole->type->is_union;
    for (uint64_t i = 0; i < member_count(whole->type); i++) {
        struct value_member member = member_of(whole, i);
        if (whole->type->kind == VALUE_STRUCT && !member.name &&
            member.type->kind == VALUE_STRUCT && has_members(member.type)) {
            added += add_members(walk, &member);
        } else {
            add_field(walk, &member, MAX_FIELDS_IN_VALUE);
            added++;
        }
    }
    return added;
}

// NOLINTNEXTLINE(misc-no-recursion): VALUE_MAX_DEPTH bounds it.
static void add_field(struct walk walk, const struct value_member *member, size_t room)
{
    const struct value_type *type = member->type;
    size_t index = walk.layout->fields.count;
    struct field field = UNKNOWN;
    array_push(&walk.layout->fields, field);
    if (type->text || type->kind == VALUE_STRING || type->kind == VALUE_FUNCTION) {
        field = text_field(&walk, type, member->bit_offset / 8);
    } else if (!has_members(type)) {
        field = plain_field(&walk, member);
    } else if (count_fields(member) <= room && (walk.place->count || !member_count(type))) {
        field.kind = type->kind;
        field.member_count = add_members(walk, member);
    }
    field.name = member->name;
    walk.layout->fields.items[index] = field;
}

/* How many fields the next value may have, if `later` more are to get one each. */
static size_t room_for_value(const struct value_layout *layout, size_t later)
{
    return MIN(MAX_FIELDS_IN_VALUE, SIGNATURE_MAX_FIELDS - layout->fields.count - later);
}

/* The parameters of a pack share a name, and so may the members of two base classes. JSON would
 * keep only one of them, so the later ones become "name#2" and so on. */
static void name_apart(struct field *first, size_t count, struct obstack *pool)
{
    AUTO_ARRAY ARRAY(const char *) names = {0};
    for (struct field *field = first; count--; field += field_next(field) - field) {
        size_t number = 1;
        array_each(earlier, &names)
            number += strcmp(*earlier, field->name ?: "") == 0;
        array_push(&names, field->name ?: "");
        if (number > 1) {
            AUTO_FREE char *numbered = memory_format("%s#%zu", field->name ?: "", number);
            field->name = pool_string(pool, numbered);
        }
    }
}

struct value_layout value_layout_make(const struct placed_function *function, struct obstack *pool)
{
    size_t count = function->type.parameter_count;
    struct value_layout layout = {.parameter_count = (uint32_t)count};
    for (size_t i = 0; i < count; i++) {
        const struct parameter *parameter = &function->type.parameters[i];
        AUTO_FREE char *numbered = memory_format("arg%zu", i + 1);
        struct value_member argument = {.name = parameter->name ?: pool_string(pool, numbered),
                                        .type = parameter->type};
        add_field((struct walk){&layout, &function->parameters[i], .at_return = false}, &argument,
                  room_for_value(&layout, count - i));
    }
    if (function->type.result)
        add_field((struct walk){&layout, &function->result, .at_return = true},
                  &(struct value_member){.type = function->type.result},
                  room_for_value(&layout, 0));
    name_apart(layout.fields.items, count, pool);
    array_each(field, &layout.fields)
        if (field->kind == VALUE_STRUCT)
            name_apart(field + 1, field->member_count, pool);
    return layout;
}

struct signature value_layout_signature(const struct value_layout *layout, struct obstack *pool)
{
    AUTO_ARRAY ARRAY(uint32_t) words = {0};
    array_each(laid_out, &layout->fetches)
        array_push(&words,
                   laid_out->form == FORM_WORDS ? laid_out->fetch.word_count : FETCH_IS_TEXT);
    return (struct signature){.parameter_count = layout->parameter_count,
                              .fields = pool_copy_items(pool, &layout->fields),
                              .field_count = layout->fields.count,
                              .fetch_words = pool_copy_items(pool, &words),
                              .fetch_count = words.count};
}

void value_layout_free(struct value_layout *layout)
{
    array_free(&layout->fields);
    array_free(&layout->fetches);
}
