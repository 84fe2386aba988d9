#include "arch/unwinder.h"

#include "arch/aarch64/encoding.h"

#define IS_ADD_TO_SP(word) matches(word, 0xffe0ffff, 0x8b2063ff) /* add sp, sp, x */
#define WORD_RET 0xd65f03c0U
#define IS_BR(word) matches(word, 0xfffffc1f, 0xd61f0000)
#define MAX_WORDS_TO_JUMP 3

/* GCC ends a function that calls __builtin_eh_return by adding a register to the stack pointer. Up
 * to version 13 its ordinary return goes the same way, with 0 in that register. */
const uint8_t *unwinder_find_jump(const uint8_t *code, size_t size)
{
    const uint8_t *found = NULL;
    size_t added_at = 0;
    for (size_t at = 0; at + WORD_SIZE <= size; at += WORD_SIZE) {
        uint32_t word = word_at(code + at);
        added_at = IS_ADD_TO_SP(word) ? at : added_at;
        if (!added_at || at - added_at > MAX_WORDS_TO_JUMP * (size_t)WORD_SIZE ||
            (word != WORD_RET && !IS_BR(word)))
            continue;
        if (found)
            return NULL;
        found = code + at;
        added_at = 0;
    }
    return found;
}
