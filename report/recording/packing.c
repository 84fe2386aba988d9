#include "report/recording/packing.h"

#include "base/cursor.h"

/* This byte is followed by a whole token, which takes the next free code if there is one. */
#define SPELLED_OUT UINT8_MAX

#define SLOT_BITS 12
#define GOLDEN_RATIO_32 0x9e3779b1U

#define BLOCK 8

/* A token that loses its slot is just spelled out again. */
struct dictionary {
    struct slot {
        uint32_t token;
        uint8_t code;
        bool is_used;
    } slots[1 << SLOT_BITS];
    unsigned used;
};

static size_t home_of(uint32_t token)
{
    return token * GOLDEN_RATIO_32 >> (32 - SLOT_BITS);
}

/* Packs BLOCK tokens with no branch between them. False unless each was in its first slot. */
static bool pack_block(const struct dictionary *dictionary, const uint32_t *restrict tokens,
                       uint8_t *restrict out)
{
    uint32_t differences = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < BLOCK; i++) {
        const struct slot *slot = &dictionary->slots[home_of(tokens[i])];
        differences |= slot->token ^ tokens[i];
        out[i] = slot->code;
    }
    return !differences;
}

static uint8_t *pack_one(struct dictionary *dictionary, uint32_t token, uint8_t *out)
{
    struct slot *slot = &dictionary->slots[home_of(token)];
    if (slot->token != token && slot->is_used)
        slot = &dictionary->slots[home_of(token) ^ 1];
    if (slot->token == token && slot->is_used) {
        *out = slot->code;
        return out + 1;
    }
    if (dictionary->used < SPELLED_OUT)
        *slot = (struct slot){token, (uint8_t)dictionary->used++, true};
    *out = SPELLED_OUT;
    return mempcpy(out + 1, &token, sizeof token);
}

void packing_pack(const uint32_t *tokens, size_t count, byte_array *packed)
{
    /* A free slot holds a token whose home is elsewhere, so that pack_block finds no match in it.
     */
    struct dictionary dictionary = {.slots[0].token = 1};
    packed->count = 0;
    array_reserve(packed, count * (1 + sizeof *tokens));
    uint8_t *out = packed->items;
    for (const uint32_t *end = tokens + count; tokens < end;) {
        if (end - tokens >= BLOCK && pack_block(&dictionary, tokens, out)) {
            tokens += BLOCK;
            out += BLOCK;
            continue;
        }
        for (size_t i = 0; i < BLOCK && tokens < end; i++)
            out = pack_one(&dictionary, *tokens++, out);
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
