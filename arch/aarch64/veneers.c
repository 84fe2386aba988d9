/* A branch reaches 128 MiB. For a target that is further, the linker aims it at a few instructions
 * that jump on. The planner looks through these, so that the caller is seen to call the callee. */
#include <fnmatch.h>

#include "arch/aarch64/emit.h"
#include "arch/planner/backend/linkage.h"

#define WORD_BR_X16 0xd61f0200U
#define WORD_ADR_X17_HERE 0x10000011U
#define WORD_ADD_X16_X17 0x8b110210U
#define LONGEST_VENEER 6 /* In words. */

/* One may lead to another, which has the bti that the callee lacks. */
#define MAX_VENEERS_IN_A_ROW 3

/* As GNU ld, lld and Go's linker name them. */
bool planner_is_veneer(const char *symbol)
{
    return (strstr(symbol, "_veneer") && fnmatch("__*_veneer", symbol, 0) == 0) ||
           (strstr(symbol, "Thunk_") && fnmatch("__AArch64*Thunk_*", symbol, 0) == 0) ||
           (strstr(symbol, "-tramp") && fnmatch("*+*-tramp[0-9]*", symbol, 0) == 0);
}

/* ldr x16, the literal that follows `words` instructions. */
static bool loads_literal_after(uint32_t word, unsigned words)
{
    return word == (0x58000000U | words << 5 | X16);
}

/* Where the code at `address` jumps to, if that is all it does. Otherwise 0. */
static link_addr jump_of(const struct code *code, link_addr address)
{
    uint32_t words[LONGEST_VENEER] = {0};
    size_t size = 0;
    const uint8_t *bytes = code_bytes_at(code, address, &size);
    if (bytes)
        memcpy(words, bytes, size < sizeof words ? size : sizeof words);

    size_t first = words[0] == WORD_BTI_C;
    if (IS_B(words[first]))
        return jump_target(words[first], address + first * WORD_SIZE);
    if (IS_ADRP(words[0]) && RD(words[0]) == X16 && IS_ADD_LOW_BITS(words[1]) &&
        RD(words[1]) == X16 && RN(words[1]) == X16 && words[2] == WORD_BR_X16)
        return adrp_page(words[0], address) + field(words[1], 10, 12);
    if (loads_literal_after(words[0], 2) && words[1] == WORD_BR_X16 && code->input->fixed_address)
        return words[2] | (link_addr)words[3] << 32;
    if (loads_literal_after(words[0], 4) && words[1] == WORD_ADR_X17_HERE &&
        words[2] == WORD_ADD_X16_X17 && words[3] == WORD_BR_X16)
        return address + WORD_SIZE + (words[4] | (link_addr)words[5] << 32);
    return 0;
}

/* A stripped file has no names for its veneers, and they have no unwind tables. So they lie outside
 * all functions. Only where all functions are known does that tell. */
static bool may_be_veneer(const struct code *code, link_addr address)
{
    const struct planner_input *input = code->input;
    size_t count = array_count_up_to(&input->functions, address, address);
    const struct code_function *function = count ? &input->functions.items[count - 1] : NULL;
    return function && address - function->address < function->size ? function->is_veneer
                                                                    : input->whole;
}

link_addr linkage_past_veneers(const struct code *code, link_addr address)
{
    link_addr next;
    for (unsigned i = 0; i < MAX_VENEERS_IN_A_ROW && (next = jump_of(code, address)) &&
                         may_be_veneer(code, address);
         i++)
        address = next;
    return address;
}
