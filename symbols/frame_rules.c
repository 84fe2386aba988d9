#include "symbols/frame_rules.h"

#include <dwarf.h>

#include "base/hash.h"
#include "symbols/cfi.h"
#include "symbols/dwarf_expression.h"
#include "symbols/eh_frame.h"

#define MAX_KEPT_RULES 50000

struct rule_key {
    struct image *image;
    link_addr address;
};

struct kept_rule {
    struct rule_key key;
    bool is_usable;
    struct frame_rule rule;
    UT_hash_handle hh;
};

static bool copy_rule(Dwarf_Frame *row, struct frame_rule *rule)
{
    Dwarf_Op room[3], *operations;
    rule->return_column = (unsigned)dwarf_frame_info(row, NULL, NULL, &rule->signal_frame);
    rule->outermost = cfi_row_is_outermost(row);
    if (rule->return_column >= DWARF_REGISTER_COUNT ||
        dwarf_frame_cfa(row, &operations, &rule->cfa_count) != 0 || !rule->cfa_count)
        return false;
    array_append(&rule->operations, operations, rule->cfa_count);
    for (unsigned number = 0; number < DWARF_REGISTER_COUNT; number++) {
        size_t count;
        if (dwarf_frame_register(row, (int)number, room, &operations, &count) != 0)
            return false;
        /* A register that the row does not mention is unchanged, though libdw reports some as
         * undefined. Neither kind has operations. */
        if (!count)
            continue;
        array_push(&rule->saved, (struct saved_register){number, count});
        array_append(&rule->operations, operations, count);
    }
    return true;
}

/* Whether the return address is in the second word above a CFA that goes by the stack pointer. */
static bool returns_from_above_cfa(Dwarf_Frame *row)
{
    Dwarf_Op room[3], *place;
    size_t count;
    return cfi_row_stack_offset(row, &(uint64_t){0}) &&
           dwarf_frame_register(row, dwarf_frame_info(row, NULL, NULL, NULL), room, &place,
                                &count) == 0 &&
           count == 2 && place[0].atom == DW_OP_call_frame_cfa &&
           place[1].atom == DW_OP_plus_uconst && place[1].number == sizeof(target_addr);
}

/* A PLT pushes two words for lazy binding. On arm64 the second is the return address, and glibc's
 * table finds it but counts neither. It says nothing of them before its bti has run. */
static size_t uncounted_bytes(struct image *image, Dwarf_Frame *row, link_addr address)
{
    Dwarf_Addr end;
    bool is_signal_frame;
    dwarf_frame_info(row, NULL, &end, &is_signal_frame);
    if (CALL_STACK_BYTES || is_signal_frame)
        return 0;
    const struct fde *fde = eh_frame_fde_at(image, address);
    AUTO_FREE Dwarf_Frame *second =
        fde && fde->start == address && end - address < fde->size ? cfi_row_at(image, end) : NULL;
    return returns_from_above_cfa(second ?: row) ? 2 * sizeof(target_addr) : 0;
}

static void free_rule(struct kept_rule *kept)
{
    array_free(&kept->rule.saved);
    array_free(&kept->rule.operations);
    free(kept);
}

void frame_rules_free(struct frame_rules *rules)
{
    HASH_RELEASE(rules->kept, free_rule);
}

const struct frame_rule *frame_rules_find(struct frame_rules *rules, struct image *image,
                                          link_addr address)
{
    struct rule_key key = {image, address};
    struct kept_rule *kept;
    HASH_FIND(hh, rules->kept, &key, sizeof key, kept);
    if (!kept) {
        if (HASH_COUNT(rules->kept) == MAX_KEPT_RULES)
            frame_rules_free(rules);
        kept = NEW(struct kept_rule);
        kept->key = key;
        HASH_ADD(hh, rules->kept, key, sizeof key, kept);
        AUTO_FREE Dwarf_Frame *row = cfi_row_at(image, address);
        kept->is_usable = row && copy_rule(row, &kept->rule);
        kept->rule.uncounted = kept->is_usable ? uncounted_bytes(image, row, address) : 0;
    }
    return kept->is_usable ? &kept->rule : NULL;
}

bool frame_rule_apply(const struct frame_rule *rule, struct frame_registers *registers,
                      memory_reader *read, void *context)
{
    const struct frame_registers callee = *registers;
    struct dwarf_operands operands = {.registers = &callee, .read = read, .context = context};
    const Dwarf_Op *next = rule->operations.items;
    if (!dwarf_expression_value(next, rule->cfa_count, &operands, &operands.cfa))
        return false;
    next += rule->cfa_count;
    frame_set(registers, DWARF_STACK_POINTER, operands.cfa);
    array_each(saved, &rule->saved) {
        uint64_t value;
        if (dwarf_expression_content(next, saved->count, &operands, &value))
            frame_set(registers, saved->number, value);
        else
            registers->known &= ~(UINT64_C(1) << saved->number);
        next += saved->count;
    }
    registers->values[DWARF_STACK_POINTER] += rule->uncounted;
    if (!frame_knows(registers, rule->return_column))
        return false;
    frame_set(registers, DWARF_PC, machine_return_address(registers->values[rule->return_column]));
    return frame_knows(registers, DWARF_STACK_POINTER);
}
