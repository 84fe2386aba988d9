#include "arch/planner/backend/patches.h"

#include "arch/x86_64/emit.h"

unsigned way_size(enum way way)
{
    static const uint8_t SIZES[] = {
        [WAY_JUMP] = JUMP_SIZE,     [WAY_SHORT_JUMP] = SHORT_JUMP_SIZE,   [WAY_BREAKPOINT] = 1,
        [WAY_BRANCH] = BRANCH_SIZE, [WAY_SHORT_BRANCH] = SHORT_JUMP_SIZE, [WAY_PUN] = 1,
        [WAY_BYPASS] = 0,
    };
    return SIZES[way];
}

/* An island is written in the phase before the head that leads to it. */
size_t patches_for_window(const struct layout *layout, const struct instruction *head,
                          bool stays_call, uint32_t stub, struct patch out[MAX_PATCHES_PER_WINDOW])
{
    struct claim claim = layout_claim(layout, head->address);
    struct patch patch = {.address = head->address,
                          .size = (uint8_t)way_size(claim.way),
                          .phase = (uint8_t)(2 * claim.rank + 1),
                          .kind = PATCH_JUMP,
                          .stub = stub};
    struct encoded code = asm_jump(ALWAYS, 0);
    size_t count = 0;
    if (claim.way == WAY_BRANCH) {
        memcpy(code.bytes, head->bytes, BRANCH_SIZE);
    } else if (stays_call) {
        code = asm_call(0);
    } else if (claim.way == WAY_BREAKPOINT) {
        patch.kind = PATCH_BREAKPOINT;
        code = asm_int3();
    } else if (claim.way != WAY_JUMP) {
        size_t before = array_count_up_to(&layout->islands, head, head->address);
        link_addr island = layout->islands.items[before - 1].address;
        out[count] = (struct patch){island, JUMP_SIZE, patch.phase - 1, PATCH_ISLAND, .stub = stub};
        memcpy(out[count++].code, code.bytes, JUMP_SIZE);
        patch.kind = PATCH_SHORT_JUMP;
        code = asm_short_jump(claim.way == WAY_SHORT_BRANCH ? assembler_condition_of(head) : ALWAYS,
                              (int8_t)(island - (head->address + SHORT_JUMP_SIZE)));
    }
    memcpy(patch.code, code.bytes, sizeof patch.code);
    out[count] = patch;
    return count + 1;
}

struct patch patches_for_call(link_addr call, uint32_t stub)
{
    struct patch patch = {call, JUMP_SIZE, .phase = 1, .kind = PATCH_JUMP, .stub = stub};
    memcpy(patch.code, asm_call(0).bytes, JUMP_SIZE);
    return patch;
}
