#include "arch/convention.h"

#include "arch/planner/backend/decode.h"
#include "arch/x86_64/emit.h"

/* The stack pointer is the frame's base only while no arguments are being pushed for a call. This
 * follows that by the order of the instructions alone, which is how a compiler lays out a call. */
bool convention_code_accesses(const uint8_t *code, size_t code_size, unsigned base, int64_t offset,
                              uint64_t size)
{
    if (base != DWARF_STACK_POINTER && base != DWARF_FRAME_POINTER)
        return false;
    unsigned wanted = base == DWARF_STACK_POINTER ? REGISTER_RSP : REGISTER_RBP;
    struct decoder *decoder = decoder_new(code_size);
    bool found = false, in_prologue = true, is_moved = false, follows_call = false;
    struct instruction next;
    for (size_t at = 0;
         !found && at < code_size && decode(decoder, code + at, code_size - at, at, &next);
         at = next.end) {
        const struct form *form = &next.form;
        found = form->has_memory && form->base == wanted && next.target - (uint64_t)offset < size &&
                !(is_moved && wanted == REGISTER_RSP);
        bool is_call = flow_is_call(form->flow);
        bool moves = !is_call && form_writes(form, REGISTER_RSP);
        in_prologue &= moves || form->operation == OPERATION_END_BRANCH ||
                       (form->operation == OPERATION_MOVE && form->source == REGISTER_RSP);
        if (!flow_runs_on(form->flow))
            is_moved = false;
        else if (moves && !in_prologue)
            is_moved = !(is_moved && follows_call);
        follows_call = is_call || (follows_call && !moves);
    }
    decoder_free(decoder);
    return found;
}
