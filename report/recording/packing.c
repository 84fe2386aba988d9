#include "report/recording/packing.h"

#include "base/cursor.h"

/* This byte is followed by a whole token, which takes the next free code if there is one. */
#define SPELLED_OUT UINT8_MAX

#define SLOT_BITS 12
#define GOLDEN_RATIO_32 0x9e3779b1U

void packing_pack(const uint32_t *tokens, size_t count, byte_array *packed)
{
    /* A token that loses its slot is just spelled out again. Codes are stored plus one. */
    struct {
        uint32_t token, code;
    } slots[1 << SLOT_BITS] = {0};
    uint32_t used = 0;
    packed->count = 0;
    array_reserve(packed, count * (1 + sizeof *tokens));
    uint8_t *out = packed->items;
    for (const uint32_t *token = tokens; token < tokens + count; token++) {
        __auto_type slot = &slots[*token * GOLDEN_RATIO_32 >> (32 - SLOT_BITS)];
        if (__builtin_expect(slot->token != *token, 0) && slot->code)
            slot = &slots[(slot - slots) ^ 1];
        if (__builtin_expect(slot->token == *token && slot->code, 1)) {
            *out++ = (uint8_t)(slot->code - 1);
            continue;
        }
        *out++ = SPELLED_OUT;
        out = mempcpy(out, token, sizeof *token);
        if (used < SPELLED_OUT) {
            slot->token = *token;
            slot->code = ++used;
        }
    }
    packed->count = (size_t)(out - packed->items);
}

bool packing_unpack(const byte_array *packed, size_t max_size, byte_array *tokens)
{
    uint32_t known[SPELLED_OUT];
    size_t used = 0;
    tokens->count = 0;
    struct cursor in = cursor_over(packed->items, packed->count);
    while (cursor_left(&in)) {
        size_t code = cursor_unsigned(&in, 1);
        if ((code != SPELLED_OUT && code >= used) || tokens->count + sizeof *known > max_size)
            return false;
        uint32_t token =
            code == SPELLED_OUT ? (uint32_t)cursor_unsigned(&in, sizeof token) : known[code];
        if (code == SPELLED_OUT && used < SPELLED_OUT)
            known[used++] = token;
        memcpy(array_extend(tokens, sizeof token), &token, sizeof token);
    }
    return !in.failed;
}
