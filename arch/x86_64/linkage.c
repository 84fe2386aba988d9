#include "arch/planner/backend/linkage.h"

#include "arch/x86_64/opcodes.h"

/* jmp [rip + slot] */
bool linkage_jump_at(const struct code *code, struct decoder *decoder, link_addr address,
                     struct instruction *jump)
{
    return code_decode_anywhere(code, decoder, code_skip_end_branch(code, decoder, address),
                                jump) &&
           jump->form.flow == FLOW_INDIRECT_JUMP && jump->form.base == REGISTER_RIP &&
           !jump->form.segmented && code_reaches(code, jump->target);
}

unsigned linkage_argument_register(unsigned position)
{
    static const uint8_t REGISTERS[WATCH_MAX_ARGUMENTS] = {REGISTER_RDI, REGISTER_RSI, REGISTER_RDX,
                                                           REGISTER_RCX, REGISTER_R8,  REGISTER_R9};
    return REGISTERS[position - 1];
}

/* A branch reaches all code, so there are no veneers. */
link_addr linkage_past_veneers(const struct code *code, link_addr address)
{
    (void)code;
    return address;
}

bool planner_is_veneer(const char *symbol)
{
    (void)symbol;
    return false;
}
