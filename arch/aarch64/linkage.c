#include "arch/planner/backend/linkage.h"

#include "arch/aarch64/encoding.h"
#include "arch/counters.h"

#define WORD_BR_X17 0xd61f0220U

/* After the load come an add, perhaps an authentication, and the jump. */
#define MAX_WORDS_TO_JUMP 3

/* adrp x16, slot; ldr x17, [x16, slot]; ...; br x17 */
link_addr counters_linkage_slot(const uint8_t *code, size_t size, link_addr address)
{
    size_t at = size >= WORD_SIZE && word_at(code) == WORD_BTI_C ? WORD_SIZE : 0;
    if (size < at + 3 * (size_t)WORD_SIZE)
        return 0;
    uint32_t page = word_at(code + at), load = word_at(code + at + WORD_SIZE);
    if (!IS_ADRP(page) || RD(page) != X16 || !IS_LOAD_WORD(load) || RN(load) != X16 ||
        RD(load) != X17)
        return 0;
    size_t jump = at + 2 * (size_t)WORD_SIZE;
    for (unsigned i = 0; i < MAX_WORDS_TO_JUMP && jump + WORD_SIZE <= size; i++, jump += WORD_SIZE)
        if (word_at(code + jump) == WORD_BR_X17)
            return adrp_page(page, address + at) + field(load, 10, 12) * sizeof(link_addr);
    return 0;
}

bool linkage_jump_at(const struct code *code, struct decoder *decoder, link_addr address,
                     struct instruction *jump)
{
    (void)decoder;
    size_t size;
    const uint8_t *bytes = code_bytes_at(code, address, &size);
    link_addr slot = bytes ? counters_linkage_slot(bytes, size, address) : 0;
    *jump = (struct instruction){.form = {.length = WORD_SIZE,
                                          .flow = FLOW_INDIRECT_JUMP,
                                          .base = REGISTER_PC,
                                          .has_memory = true,
                                          .is_relative = true},
                                 .address = address,
                                 .end = address + WORD_SIZE,
                                 .bytes = bytes,
                                 .target = slot};
    return slot && slot % sizeof slot == 0;
}

unsigned linkage_argument_register(unsigned position)
{
    return X0 + position - 1;
}
