/* Finds where the instructions of a function take its arguments from. */
#include "arch/convention.h"

#include "arch/planner/backend/decode.h"
#include "arch/planner/backend/linkage.h"

frame_accesses convention_frame_accesses(const uint8_t *code, size_t size, link_addr address)
{
    frame_accesses accesses = {0};
    struct decoder *decoder = decoder_new(size);
    struct instruction next;
    for (size_t at = 0; at < size && decode(decoder, code + at, size - at, address + at, &next);
         at += next.form.length) {
        unsigned base = next.form.base;
        if (next.form.has_memory && (base == REGISTER_SP || base == REGISTER_FP))
            array_push(&accesses, (struct frame_access){next.address,
                                                        base == REGISTER_SP ? DWARF_STACK_POINTER
                                                                            : DWARF_FRAME_POINTER,
                                                        (int64_t)next.target});
    }
    decoder_free(decoder);
    return accesses;
}

unsigned convention_first_reads(const uint8_t *code, size_t size, link_addr address)
{
    uint32_t reads = 0, writes = 0;
    struct decoder *decoder = decoder_new(size);
    struct instruction next;
    for (size_t at = 0; at < size && decode(decoder, code + at, size - at, address + at, &next) &&
                        next.form.flow == FLOW_NEXT;
         at += next.form.length) {
        reads |= next.form.reads & ~writes;
        writes |= next.form.writes;
    }
    decoder_free(decoder);
    unsigned arguments = 0;
    for (unsigned i = 0; i < (unsigned)__builtin_popcount(ARGUMENT_REGISTERS); i++)
        arguments |= (reads >> linkage_argument_register(i + 1) & 1) << i;
    return arguments;
}
