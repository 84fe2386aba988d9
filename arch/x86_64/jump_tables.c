#include "arch/planner/backend/jump_tables.h"

#include "arch/planner/values.h"
#include "base/cursor.h"
#include "base/sort.h"

/* GNU C tables of label differences have one base, or a few. */
#define MAX_LABEL_BASES 8

/* In a sparse module nothing may show where a table ends. */
#define MAX_UNDECODED_CASES 4096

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

struct table {
    link_addr address;
    link_addr base; /* What its entries count from, or 0 if they are addresses. */
};

/* The large code model has offsets of eight bytes. Read as an offset of four, the upper half of one
 * would lead to the table itself. */
static bool has_wide_entries(struct table table, struct cursor entries)
{
    int64_t first = (int64_t)cursor_unsigned(&entries, sizeof first);
    return !table.base ||
           (table.base == table.address && !entries.failed && first == (int32_t)first);
}

static link_addr read_entry(struct table table, bool is_wide, struct cursor *entries)
{
    return table.base + (is_wide ? cursor_unsigned(entries, sizeof(link_addr))
                                 : (link_addr)(int32_t)cursor_unsigned(entries, sizeof(int32_t)));
}

/* Returns how many entries lead into the middle of the function. */
static size_t read_table(struct table_reader *reader, struct part *owner, struct table table)
{
    struct code *code = reader->code;
    size_t size = 0, count = 0, undecoded = 0;
    const uint8_t *bytes = code_bytes_at(code, table.address, &size);
    struct cursor entries = cursor_over(bytes, size);
    bool is_wide = has_wide_entries(table, entries);
    /* The next address that is taken ends the table, unless it is some array's biased base. */
    bool is_certain = !table.base || table.base == table.address, has_entry = false;
    for (;;) {
        link_addr at = table.address + size - cursor_left(&entries);
        link_addr target = read_entry(table, is_wide, &entries);
        if (entries.failed)
            break;
        is_certain = is_certain && (at == table.address ||
                                    !bsearch(&at, reader->starts.items, reader->starts.count,
                                             sizeof at, compare_addresses));
        struct part *part = part_holds(owner, target) ? owner : code_part_at(code, target);
        /* It may be a split-off part that never jumps back, with more cases after it. */
        if (code->input->sparse && is_certain && part && !part->decoded &&
            undecoded++ < MAX_UNDECODED_CASES)
            continue;
        bool is_start = part && *code_facts(code, target) & FACT_START;
        if (is_start && is_certain && !is_end_of(owner, target))
            code_join_by_jump(code, owner, part, target);
        if (is_start && part->owner == owner->owner) {
            array_push(&reader->targets, target);
            has_entry |= is_certain && is_entry_of(code, owner, target);
            count += target != owner->start;
        } else if (!is_end_of(owner, target)) {
            if (!is_start || !is_certain)
                break;
            *code_facts(code, target) |= FACT_PINNED;
            is_certain = part->function->unnamed || !code_is_entry(code, target);
        }
    }
    /* A table of addresses with no label in it holds functions, which may include this one. */
    owner->loops_indirectly |= has_entry && (count || table.base);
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
        if (taken > first && taken[-1].target == taken->target && taken[-1].kind == taken->kind)
            continue;
        if (taken->kind == REFERENCE_TABLE) {
            owner->has_labels |= read_table(reader, owner, (struct table){taken->target, 0}) > 0;
            continue;
        }
        owner->has_table |=
            read_table(reader, owner, (struct table){taken->target, taken->target}) > 0;
        for (size_t i = 0; i < base_count; i++)
            owner->has_table |=
                read_table(reader, owner, (struct table){taken->target, bases[i]}) > 1;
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
            array_push(
                &candidates,
                (struct reference){reference->target, code_index_of(code, owner), reference->kind});
            array_push(&reader.starts, reference->target);
        }
    }
    array_sort(&candidates, compare_references);
    array_sort_by_key(&reader.starts);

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
    size_t size = 0;
    const uint8_t *bytes = code_bytes_at(code, load->target, &size);
    for (struct cursor entries = cursor_over(bytes, size); !entries.failed;) {
        link_addr target = cursor_unsigned(&entries, sizeof target);
        if (code_in_function(code, part, target) && !code_is_entry(code, target))
            return true;
        if (target != part->owner->start && !is_end_of(part->owner, target))
            break;
    }
    return false;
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
            owner->opaque |= owner->has_labels && !owner->has_table;
            return owner->has_table;
        }
        /* Where addresses are fixed, a constant that is added may be a label. */
        owner->opaque |= (owner->has_labels || code->input->fixed_address) &&
                         (form->operation == OPERATION_ADJUST ||
                          (form->operation == OPERATION_ADDRESS && !form->is_relative));
    }
    return owner->has_labels && (indexes_own_table(code, part, &origin) ||
                                 code->input->has_frame(code->input->context, jump->address));
}
