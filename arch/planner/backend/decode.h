/* Decodes instructions, and may remember the forms that it has seen. A decoder serves one thread.
 */
#pragma once

#include "arch/planner/instruction.h"

struct decoder;

/* Its memory is sized for about `code_size` bytes of code. */
struct decoder *decoder_new(uint64_t code_size);
void decoder_free(struct decoder *decoder);

/* False unless the `size` bytes start with a whole instruction. */
bool decode(struct decoder *decoder, const uint8_t *bytes, size_t size, link_addr address,
            struct instruction *out);

bool decode_is_syscall(const struct instruction *instruction);
