#include "arch/unwinder.h"

#include <string.h>

/* This is how GCC ends a function that calls __builtin_eh_return. */
const uint8_t *unwinder_find_jump(const uint8_t *code, size_t size)
{
    static const struct {
        uint8_t move_rcx_to_rsp[3], pop_rcx, jump_to_rcx[2];
    } ENDING = {{0x48, 0x89, 0xcc}, 0x59, {0xff, 0xe1}};
    const uint8_t *found = memmem(code, size, &ENDING, sizeof ENDING);
    if (!found || memmem(found + 1, size - (size_t)(found + 1 - code), &ENDING, sizeof ENDING))
        return NULL;
    return found + sizeof ENDING - sizeof ENDING.jump_to_rcx;
}
