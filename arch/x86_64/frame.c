#include "arch/frame.h"

#include <string.h>

#define CALL_RELATIVE 0xe8
#define CALL_RELATIVE_SIZE 5
#define GROUP_5 0xff
#define GROUP_5_CALL 2
#define NEEDS_SIB 4
#define NO_BASE 5

void frame_dwarf_registers(const struct registers *registers, uint64_t out[DWARF_REGISTER_COUNT])
{
    const struct user_regs_struct *m = &registers->machine;
    const uint64_t values[DWARF_REGISTER_COUNT] = {
        m->rax, m->rdx, m->rcx, m->rbx, m->rsi, m->rdi, m->rbp, m->rsp, m->r8,
        m->r9,  m->r10, m->r11, m->r12, m->r13, m->r14, m->r15, m->rip,
    };
    memcpy(out, values, sizeof values);
}

/* From the opcode on. */
static size_t indirect_call_size(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    if (mode == 3)
        return 2;
    size_t size = base == NEEDS_SIB ? 3 : 2;
    if (base == NEEDS_SIB)
        base = sib & 7;
    return size + (mode == 1 ? 1 : mode == 2 || base == NO_BASE ? 4 : 0);
}

bool frame_ends_in_call(const uint8_t code[8])
{
    for (size_t size = 2; size <= 7; size++) {
        const uint8_t *start = code + 8 - size;
        if (start[0] == GROUP_5 && (start[1] >> 3 & 7) == GROUP_5_CALL &&
            indirect_call_size(start[1], size > 2 ? start[2] : 0) == size)
            return true;
    }
    return code[8 - CALL_RELATIVE_SIZE] == CALL_RELATIVE;
}
