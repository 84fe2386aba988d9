/* Tokens as one byte each. zstd is slow and poor on four-byte tokens that come in no repeating
 * order, as when a program calls virtual functions on shuffled data. */
#pragma once

#include "base/array.h"
#include "base/types.h"

/* Replaces `packed`. */
void packing_pack(const uint32_t *tokens, size_t count, byte_array *packed);

/* Replaces `tokens`. False if `packed` is not valid, or holds more than `max_size` bytes of tokens.
 */
bool packing_unpack(const byte_array *packed, size_t max_size, byte_array *tokens);
