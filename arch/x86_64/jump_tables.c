#include "arch/x86_64/jump_tables.h"

#include "arch/x86_64/values.h"

/* GNU C tables of label differences have one base, or a few. */
#define MAX_LABEL_BASES 8

struct table_reader {
    struct code *code;
    address_array starts; /* Of all candidate tables, in order. */
    address_array targets;
};

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const link_addr *)a, *(const link_addr *)b);
}

static bool is_entry_of(const struct code *code, const struct part *owner, link_addr address)
{
    return !owner->function->fragment && address >= owner->start &&
           address <= code_skip_end_branch(code, code->decoder, owner->start);
}

/* clang sends the cases that cannot happen to the function's end. */
static bool is_end_of(const struct part *owner, link_addr address)
{
    for (const struct part *part = owner; part; part = part->next)
        if (address == part->end)
            return true;
    return false;
}

/* Returns how many entries lead into the function. */
static size_t read_table(struct table_reader *reader, struct part *owner, link_addr table,
                         link_addr base)
{
    struct code *code = reader->code;
    size_t size, count = 0;
    const uint8_t *bytes = code_bytes_at(code, table, &size);
    /* The next address that is taken ends the table, unless it is some array's biased base. */
    bool past_end = false;
    int32_t offset;
    for (size_t at = 0; bytes && at + sizeof offset <= size; at += sizeof offset) {
        link_addr entry = table + at;
        past_end = past_end || (at && bsearch(&entry, reader->starts.items, reader->starts.count,
                                              sizeof entry, compare_addresses));
        memcpy(&offset, bytes + at, sizeof offset);
        link_addr target = base + (link_addr)(int64_t)offset;
        struct part *part = part_holds(owner, target) ? owner : code_part_at(code, target);
        if (part && part->owner == owner && *code_facts(code, target) & FACT_START) {
            array_push(&reader->targets, target);
            owner->loops_indirectly |=
                !past_end && base == table && is_entry_of(code, owner, target);
            count++;
        } else if (!is_end_of(owner, target)) {
            if (!part || past_end || base != table || !(*code_facts(code, target) & FACT_START))
                break;
            /* A split-off part that no symbol marks as one. */
            if (part->function->fragment || part->function->unnamed)
                array_push(&reader->targets, target);
            *code_facts(code, target) |= FACT_PINNED;
        }
    }
    return count;
}

static int compare_references(const void *left, const void *right)
{
    const struct reference *a = left, *b = right;
    return a->part != b->part ? COMPARE(a->part, b->part) : COMPARE(a->target, b->target);
}

/* `first` to `end` are what one function takes the address of, in order. */
static void read_tables_of(struct table_reader *reader, const struct reference *first,
                           const struct reference *end)
{
    struct part *owner = &reader->code->parts.items[first->part];
    link_addr bases[MAX_LABEL_BASES];
    size_t base_count = 0;
    for (const struct reference *taken = first; taken < end; taken++)
        if ((taken == first || taken[-1].target != taken->target) && base_count < MAX_LABEL_BASES &&
            code_in_function(reader->code, owner, taken->target))
            bases[base_count++] = taken->target;

    for (const struct reference *taken = first; taken < end; taken++) {
        if (taken > first && taken[-1].target == taken->target)
            continue;
        owner->has_table |= read_table(reader, owner, taken->target, taken->target) > 0;
        for (size_t i = 0; i < base_count; i++)
            owner->has_table |= read_table(reader, owner, taken->target, bases[i]) > 1;
    }
    owner->has_labels |= owner->has_table;
}

address_array jump_tables_read(struct code *code, const reference_array *addresses)
{
    struct table_reader reader = {.code = code};
    AUTO_ARRAY reference_array candidates = {0};
    array_each(reference, addresses) {
        const struct part *owner = code->parts.items[reference->part].owner;
        if (owner->jumps_indirect && reference->kind != REFERENCE_ACCESS) {
            array_push(&candidates,
                       (struct reference){reference->target, code_index_of(code, owner), 0});
            array_push(&reader.starts, reference->target);
        }
    }
    array_sort(&candidates, compare_references);
    array_sort(&reader.starts, compare_addresses);

    for (size_t first = 0, end = 0; first < candidates.count; first = end) {
        while (end < candidates.count && candidates.items[end].part == candidates.items[first].part)
            end++;
        read_tables_of(&reader, &candidates.items[first], &candidates.items[end]);
    }
    array_free(&reader.starts);
    return reader.targets;
}

/* Whether the operand indexes a table of addresses that lie inside the function. */
static bool indexes_own_table(const struct code *code, const struct part *part,
                              const struct instruction *load)
{
    if (!load->form.has_memory || load->form.base != REGISTER_NONE ||
        load->form.index == REGISTER_NONE)
        return false;
    size_t size;
    const uint8_t *bytes = code_bytes_at(code, load->target, &size);
    bool has_label = false, has_entry = false;
    link_addr target;
    for (size_t at = 0; bytes && at + sizeof target <= size; at += sizeof target) {
        memcpy(&target, bytes + at, sizeof target);
        if (!code_in_function(code, part, target) && !is_end_of(part->owner, target))
            break;
        has_entry |= is_entry_of(code, part->owner, target);
        has_label |= !code_is_entry(code, target);
    }
    part->owner->loops_indirectly |= has_label && has_entry;
    return has_label;
}

bool jump_stays_inside(const struct code *code, const struct part *part,
                       const struct instruction *jump)
{
    struct part *owner = part->owner;
    struct instruction origin = *jump;
    if (!jump->form.has_memory &&
        values_origin(code, part, jump->address, jump->form.source, &origin)) {
        const struct form *form = &origin.form;
        if (form->operation == OPERATION_ADD ||
            (form->operation == OPERATION_ADDRESS && form->index != REGISTER_NONE)) {
            owner->opaque |= !owner->has_table;
            return owner->has_table;
        }
    }
    return owner->has_labels && (indexes_own_table(code, part, &origin) ||
                                 code->input->has_frame(code->input->context, jump->address));
}
