/* Fills in the displacements and addresses of a plan, once it is known where it goes. */
#include "arch/counters.h"
#include "arch/plan.h"

void plan_place_stubs(const struct placed_plan *placed, uint8_t *out)
{
    const struct plan *plan = placed->plan;
    memcpy(out, plan->stubs.items, plan->stubs.count);
    array_each(offset, &plan->displacements) {
        uint32_t displacement;
        memcpy(&displacement, out + *offset, sizeof displacement);
        displacement += (uint32_t)(placed->bias + plan->low - plan_address_of(placed, 0));
        memcpy(out + *offset, &displacement, sizeof displacement);
    }
    array_each(offset, &plan->addresses) {
        target_addr address;
        memcpy(&address, out + *offset, sizeof address);
        address += placed->bias;
        memcpy(out + *offset, &address, sizeof address);
    }
    array_each(offset, &plan->counters) {
        int32_t displacement;
        memcpy(&displacement, out + *offset, sizeof displacement);
        displacement += counter_offset(placed->first_counter) - counter_offset(0);
        memcpy(out + *offset, &displacement, sizeof displacement);
    }
}

void plan_place_patch(const struct placed_plan *placed, const struct patch *patch, uint8_t *out)
{
    memcpy(out, patch->code, patch->size);
    if (patch->kind == PATCH_JUMP || patch->kind == PATCH_ISLAND) {
        uint32_t displacement = (uint32_t)(plan_address_of(placed, patch->stub) -
                                           (placed->bias + patch->address + patch->size));
        memcpy(out + patch->size - sizeof displacement, &displacement, sizeof displacement);
    }
}
