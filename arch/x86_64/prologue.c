#include "arch/x86_64/prologue.h"

#include "arch/x86_64/opcodes.h"

#include <string.h>

#define MAX_PROLOGUE_SIZE 512
#define MODRM_SUB_RSP 0xec

/* How far the instruction lowers the stack pointer, or 0 if it is no push or subtraction. */
static uint64_t growth_of(const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    const uint8_t *opcode = instruction->bytes + form->opcode_at;
    if (form->operation == OPERATION_PUSH)
        return sizeof(target_addr);
    if (form->operation == OPERATION_PUSH_PAIR)
        return 2 * sizeof(target_addr);
    uint32_t amount = 0;
    if (form->operation == OPERATION_ADJUST && opcode[1] == MODRM_SUB_RSP &&
        form->length - form->opcode_at - 2U <= sizeof amount)
        memcpy(&amount, opcode + 2, form->length - form->opcode_at - 2U);
    return amount;
}

bool prologue_read(struct decoder *decoder, const uint8_t *code, size_t size, struct prologue *out)
{
    *out = (struct prologue){0};
    struct instruction next;
    for (size_t at = 0; at < size && at < MAX_PROLOGUE_SIZE; at = next.end) {
        if (!decode(decoder, code + at, size - at, at, &next))
            return false;
        const struct form *form = &next.form;
        if (flow_is_call(form->flow) || (out->frame_size && !flow_runs_on(form->flow)))
            break;
        if (form->operation == OPERATION_MOVE && form->source == REGISTER_RSP &&
            form_writes(form, REGISTER_RBP) && out->saved_pointer == sizeof(target_addr))
            return false;
        if (!form_writes(form, REGISTER_RSP) || !flow_runs_on(form->flow))
            continue;
        if (!growth_of(&next))
            break; /* An epilogue. */
        out->frame_size += growth_of(&next);
        if (form->operation != OPERATION_ADJUST && form->reads >> REGISTER_RBP & 1)
            out->saved_pointer =
                out->frame_size - (form->source == REGISTER_RBP ? 0 : sizeof(target_addr));
    }
    return true;
}
