#include "arch/frame.h"

#include <stdlib.h>
#include <string.h>

#include "arch/x86_64/decode.h"
#include "arch/x86_64/opcodes.h"
#include "base/memory.h"

#define MAX_PROLOGUE_SIZE 512
#define MODRM_SUB_RSP 0xec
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
        if (start[0] == OPCODE_GROUP_5 && (start[1] >> 3 & 7) == GROUP_5_CALL &&
            indirect_call_size(start[1], size > 2 ? start[2] : 0) == size)
            return true;
    }
    return code[8 - JUMP_SIZE] == OPCODE_CALL;
}

struct prologue_reader {
    struct decoder *decoder;
};

struct prologue_reader *prologue_reader_new(void)
{
    struct prologue_reader *reader = NEW(struct prologue_reader);
    reader->decoder = decoder_new(0);
    return reader;
}

void prologue_reader_free(struct prologue_reader *reader)
{
    decoder_free(reader->decoder);
    free(reader);
}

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

bool prologue_read(struct prologue_reader *reader, const uint8_t *code, size_t size,
                   uint64_t *frame_size, uint64_t *saved_pointer)
{
    *frame_size = *saved_pointer = 0;
    struct instruction next;
    for (size_t at = 0; at < size && at < MAX_PROLOGUE_SIZE; at = next.end) {
        if (!decode(reader->decoder, code + at, size - at, at, &next))
            return false;
        const struct form *form = &next.form;
        if (flow_is_call(form->flow) || (*frame_size && !flow_runs_on(form->flow)))
            break;
        if (form->operation == OPERATION_MOVE && form->source == REGISTER_RSP &&
            form_writes(form, REGISTER_RBP) && *saved_pointer == sizeof(target_addr))
            return false;
        if (!form_writes(form, REGISTER_RSP) || !flow_runs_on(form->flow))
            continue;
        if (!growth_of(&next))
            break; /* An epilogue. */
        *frame_size += growth_of(&next);
        if (form->operation != OPERATION_ADJUST && form->reads >> REGISTER_RBP & 1)
            *saved_pointer = *frame_size - (form->source == REGISTER_RBP ? 0 : sizeof(target_addr));
    }
    return true;
}
