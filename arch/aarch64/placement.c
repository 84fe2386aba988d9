/* Fills in the displacements and addresses of a plan, once it is known where it goes. */
#include <sys/param.h>

#include "arch/aarch64/emit.h"
#include "arch/aarch64/runtime.h"
#include "arch/plan.h"

static void place_displacements(const struct placed_plan *placed, uint8_t *out)
{
    target_addr low = placed->bias + placed->plan->low;
    array_each(offset, &placed->plan->displacements) {
        uint32_t word = word_at(out + *offset);
        target_addr address = plan_address_of(placed, *offset);
        uint64_t pages = (low >> ADRP_PAGE_SHIFT) - (address >> ADRP_PAGE_SHIFT);
        put_word(out + *offset, IS_ADRP(word)
                                    ? with_adr_distance(word, (uint64_t)adr_distance(word) + pages)
                                    : asm_b((int64_t)(jump_target(word, low + *offset) - address)));
    }
}

/* The distance below the ring's header is in the two instructions of emit_constant. */
static void place_counters(const struct placed_plan *placed, uint8_t *out)
{
    array_each(offset, &placed->plan->counters) {
        uint8_t *low = out + *offset, *high = low + WORD_SIZE;
        uint32_t distance = field(word_at(low), 5, 16) | field(word_at(high), 5, 16) << 16;
        distance += (uint32_t)(counter_offset(0) - counter_offset(placed->first_counter));
        put_word(low, asm_movz(X16, distance, 0));
        put_word(high, asm_movk(X16, distance, 1));
    }
}

static void place_directory(const struct placed_plan *placed, uint8_t *out)
{
    target_addr table = roundup(placed->directory, DIRECTORY_ALIGNMENT);
    array_each(group, &placed->plan->groups)
        memcpy(out + group->offset + runtime_offset(runtime_directory), &table, sizeof table);
    array_each(offset, &placed->plan->directories) {
        put_word(out + *offset, asm_movz(X30, table, 1));
        put_word(out + *offset + WORD_SIZE, asm_movk(X30, table, 2));
    }
}

void plan_place_stubs(const struct placed_plan *placed, uint8_t *out)
{
    memcpy(out, placed->plan->stubs.items, placed->plan->stubs.count);
    place_displacements(placed, out);
    place_counters(placed, out);
    place_directory(placed, out);
}

void plan_place_patch(const struct placed_plan *placed, const struct patch *patch, uint8_t *out)
{
    uint32_t word = word_at(patch->code);
    int64_t distance =
        (int64_t)(plan_address_of(placed, patch->stub) - (placed->bias + patch->address));
    put_word(out, patch->kind == PATCH_JUMP ? with_distance(word, distance) : word);
}
