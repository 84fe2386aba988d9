#include "arch/x86_64/stores.h"

#include "arch/x86_64/tactics.h"

#define REX_W 0x48
#define REX_R 4
#define REX_B 0x41
#define OPCODE_STORE 0x89
#define OPCODE_PUSH_REGISTER 0x50

static unsigned stored_register(const struct instruction *store)
{
    return (store->bytes[0] & REX_R ? 8 : 0) | (store->bytes[store->form.modrm_at] >> 3 & 7);
}

/* mov [base], register */
static bool is_pointer_store(const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    return form->opcode_at == 1 && (instruction->bytes[0] & ~7) == REX_W &&
           instruction->bytes[1] == OPCODE_STORE && form->has_memory &&
           form->base < REGISTER_COUNT && form->base != REGISTER_RSP &&
           form->index == REGISTER_NONE && !instruction->target &&
           stored_register(instruction) != REGISTER_RSP;
}

void stores_probe(struct layout *layout, const struct part *owner)
{
    for (const struct part *part = owner; part; part = part->next)
        code_each(address, layout->code, part, FACT_START)
        {
            struct instruction instruction = code_instruction(layout->code, part, address);
            if (is_pointer_store(&instruction))
                tactics_place(layout, part, address);
            layout_keep(layout);
        }
}

static void log_register(struct assembler *assembler, link_addr address, uint32_t id,
                         unsigned number)
{
    struct push push = {0};
    if (number >= 8)
        push.bytes[push.size++] = REX_B;
    push.bytes[push.size++] = (uint8_t)(OPCODE_PUSH_REGISTER + number % 8);
    assembler_log(assembler, address, EVENT_VALUE, id, &push);
}

void stores_log(struct assembler *assembler, const struct instruction *instruction)
{
    if (!is_pointer_store(instruction))
        return;
    log_register(assembler, instruction->address, VALUE_STORED_AT, instruction->form.base);
    log_register(assembler, instruction->address, VALUE_STORED, stored_register(instruction));
}
