/* Replays an FDE for the canonical frame address alone. libdw's dwarf_cfi_addrframe serves one
 * thread at a time and allocates on each call, and this is asked of every function. */
#include <dwarf.h>

#include "symbols/image_private.h"

#define PRIMARY_OPCODE 0xc0
#define MAX_REMEMBERED 8

struct replay {
    const struct cie *cie;
    link_addr location;
    struct cfa_rule rule, remembered[MAX_REMEMBERED];
    size_t depth;
};

static void set_column(struct replay *replay, uint64_t column, bool undefined)
{
    if (column == replay->cie->return_column)
        replay->rule.outermost = undefined;
}

static int64_t read_factored(const struct replay *replay, struct cursor *program)
{
    return (int64_t)((uint64_t)eh_frame_read_sleb(program) * (uint64_t)replay->cie->data_alignment);
}

static void run_instruction(struct replay *replay, struct cursor *program)
{
    struct cfa_rule *rule = &replay->rule;
    uint8_t byte = (uint8_t)cursor_unsigned(program, 1);
    uint8_t operand = byte & (uint8_t)~PRIMARY_OPCODE;
    uint8_t opcode = byte & PRIMARY_OPCODE ? byte & PRIMARY_OPCODE : byte;
    switch (opcode) {
    case DW_CFA_nop:
    case DW_CFA_restore:
        break;
    case DW_CFA_advance_loc:
        replay->location += operand * replay->cie->code_alignment;
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        replay->location += cursor_unsigned(program, 1U << (opcode - DW_CFA_advance_loc1)) *
                            replay->cie->code_alignment;
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        rule->kind = CFA_REGISTER;
        rule->dwarf_register = (uint32_t)cursor_uleb(program);
        if (opcode == DW_CFA_def_cfa)
            rule->offset = (int64_t)cursor_uleb(program);
        else if (opcode == DW_CFA_def_cfa_sf)
            rule->offset = read_factored(replay, program);
        break;
    case DW_CFA_def_cfa_offset:
        rule->offset = (int64_t)cursor_uleb(program);
        break;
    case DW_CFA_def_cfa_offset_sf:
        rule->offset = read_factored(replay, program);
        break;
    case DW_CFA_def_cfa_expression:
        rule->kind = CFA_EXPRESSION;
        cursor_take(program, cursor_uleb(program));
        break;
    case DW_CFA_remember_state:
        if (replay->depth == MAX_REMEMBERED)
            program->failed = true;
        else
            replay->remembered[replay->depth++] = *rule;
        break;
    case DW_CFA_restore_state:
        if (replay->depth == 0)
            program->failed = true;
        else
            *rule = replay->remembered[--replay->depth];
        break;
    case DW_CFA_offset:
        set_column(replay, operand, false);
        cursor_uleb(program);
        break;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_restore_extended:
        set_column(replay, cursor_uleb(program), opcode == DW_CFA_undefined);
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
    case DW_CFA_GNU_negative_offset_extended:
        set_column(replay, cursor_uleb(program), false);
        cursor_uleb(program);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        set_column(replay, cursor_uleb(program), false);
        cursor_take(program, cursor_uleb(program));
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(program);
        break;
    default:
        program->failed = true;
    }
}

static bool run_until(struct replay *replay, struct cursor program, link_addr address)
{
    while (cursor_left(&program) && !program.failed && replay->location <= address)
        run_instruction(replay, &program);
    return !program.failed;
}

struct cfa_rule eh_frame_cfa(const struct image *image, const struct fde *fde, link_addr address)
{
    if (!fde)
        return (struct cfa_rule){0};
    const struct cie *cie = cie_of(image, fde);
    struct replay replay = {.cie = cie, .location = fde->start};
    if (!run_until(&replay, cursor_over(cie->program.bytes, cie->program.size), address) ||
        !run_until(&replay, cursor_over(fde->program, fde->program_size), address))
        return (struct cfa_rule){0};
    return replay.rule;
}
