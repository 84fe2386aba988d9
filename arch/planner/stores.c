#include "arch/planner/stores.h"

#include "arch/planner/backend/linkage.h"
#include "arch/planner/backend/tactics.h"

/* A register goes to the address in another. */
bool stores_include(const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    return decode_stores_word(instruction) && !form->segmented && form->base < REGISTER_COUNT &&
           form->base != REGISTER_SP && form->index == REGISTER_NONE && !instruction->target &&
           form->source < REGISTER_COUNT && form->source != REGISTER_SP;
}

void stores_probe(struct layout *layout, const struct part *owner)
{
    for (const struct part *part = owner; part; part = part->next)
        code_each(address, layout->code, part, FACT_START)
        {
            struct instruction instruction = code_instruction(layout->code, part, address);
            if (stores_include(&instruction))
                tactics_place(layout, part, address);
            layout_keep(layout);
        }
}

static void log_register(struct assembler *assembler, link_addr address, uint32_t id,
                         unsigned number)
{
    struct payload payload = payload_of_register(number);
    assembler_log(assembler, address, EVENT_VALUE, id, &payload);
}

void stores_log(struct assembler *assembler, const struct instruction *instruction)
{
    if (!stores_include(instruction))
        return;
    log_register(assembler, instruction->address, VALUE_STORED_AT, instruction->form.base);
    log_register(assembler, instruction->address, VALUE_STORED, instruction->form.source);
}

void stores_log_argument(struct assembler *assembler, link_addr entry, unsigned position)
{
    log_register(assembler, entry, value_id_of_argument(position),
                 linkage_argument_register(position));
}
