/* Fills in the displacements and addresses of a plan, once it is known where it goes. */
#include <sys/param.h>

#include "arch/aarch64/emit.h"
#include "arch/aarch64/runtime.h"
#include "arch/plan.h"

void plan_place_stubs(const struct plan *plan, target_addr bias, target_addr stubs_at, uint8_t *out)
{
    memcpy(out, plan->stubs.items, plan->stubs.count);
    target_addr low = bias + plan->low;
    array_each(offset, &plan->displacements) {
        uint32_t word = word_at(out + *offset);
        uint64_t pages = (low >> ADRP_PAGE_SHIFT) - ((stubs_at + *offset) >> ADRP_PAGE_SHIFT);
        put_word(out + *offset, IS_ADRP(word)
                                    ? with_adr_distance(word, (uint64_t)adr_distance(word) + pages)
                                    : asm_b((int64_t)(jump_target(word, low) - stubs_at)));
    }
}

/* The distance below the ring's header is in the two instructions of emit_constant. */
void plan_place_counters(const struct plan *plan, uint32_t first, uint8_t *stubs)
{
    array_each(offset, &plan->counters) {
        uint8_t *low = stubs + *offset, *high = low + WORD_SIZE;
        uint32_t distance = field(word_at(low), 5, 16) | field(word_at(high), 5, 16) << 16;
        distance += (uint32_t)(counter_offset(0) - counter_offset(first));
        put_word(low, asm_movz(X16, distance, 0));
        put_word(high, asm_movk(X16, distance, 1));
    }
}

void plan_place_directory(const struct plan *plan, target_addr directory, uint8_t *stubs)
{
    target_addr table = roundup(directory, DIRECTORY_ALIGNMENT);
    memcpy(stubs + runtime_offset(runtime_directory), &table, sizeof table);
    array_each(offset, &plan->directories) {
        put_word(stubs + *offset, asm_movz(X30, table, 1));
        put_word(stubs + *offset + WORD_SIZE, asm_movk(X30, table, 2));
    }
}

void plan_place_patch(const struct plan *plan, const struct patch *patch, target_addr bias,
                      target_addr stubs_at, uint8_t *out)
{
    (void)plan;
    uint32_t word = word_at(patch->code);
    int64_t distance = (int64_t)(stubs_at + patch->stub - (bias + patch->address));
    put_word(out, patch->kind == PATCH_JUMP ? with_distance(word, distance) : word);
}
