/* Decodes instructions, and may remember the forms that it has seen. A decoder serves one thread.
 */
#pragma once

#include "arch/planner.h"
#include "arch/planner/instruction.h"

struct decoder;

/* Its memory is sized for about `code_size` bytes of code. */
struct decoder *decoder_new(uint64_t code_size);
void decoder_free(struct decoder *decoder);

/* False unless the `size` bytes start with a whole instruction. */
bool decode(struct decoder *decoder, const uint8_t *bytes, size_t size, link_addr address,
            struct instruction *out);

/* With INSTRUCTIONS_COME_IN_GROUPS: adds what the neighbours of a decoded instruction show, where
 * it takes several to form an address. */
void decode_group(const struct code_segment *segment, struct instruction *instruction);

/* Both of those, for an instruction in `segment` that may take up `size` bytes. */
static inline bool decode_in_segment(struct decoder *decoder, const struct code_segment *segment,
                                     size_t size, link_addr address, struct instruction *out)
{
    if (!decode(decoder, segment->bytes + (address - segment->address), size, address, out))
        return false;
    if (INSTRUCTIONS_COME_IN_GROUPS)
        decode_group(segment, out);
    return true;
}

/* Most instructions are *plain*: they run on, can be moved, hold no constant and no address
 * relative to the PC, are no filler, use neither the ring register nor data below the red zone, and
 * change the stack pointer only as a push or a pop does. Of those, only the length is of interest.
 *
 * Steps over some plain instructions at the start of the `size` bytes, much faster than decode. Bit
 * n of the result says that one starts at offset n, except that the highest set bit is where the
 * last one ends. So 1 means that there was none. It may stop at any instruction. */
uint64_t decode_skim(struct decoder *decoder, const uint8_t *bytes, size_t size);

/* How many bytes that was. */
static inline unsigned decode_skimmed_size(uint64_t starts)
{
    return 63 - (unsigned)__builtin_clzll(starts);
}

bool decode_is_syscall(const struct instruction *instruction);

/* Whether it is the usual way to set a register to 0. */
bool decode_loads_zero(const struct instruction *instruction);

/* Whether it copies its source register, or else its memory operand, or may copy one of the
 * `alternatives` in its place. Those are bits of registers. */
bool decode_copies(const struct instruction *instruction, uint32_t *alternatives);

/* Whether it stores the whole of its source register, and nothing else. */
bool decode_stores_word(const struct instruction *instruction);
