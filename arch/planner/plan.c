#include "arch/plan.h"

#include <sys/param.h>

uint32_t plan_group_at(const struct placed_plan *placed, target_addr address)
{
    for (uint32_t i = 0; i < placed->plan->groups.count; i++)
        if (address - placed->groups_at[i] < placed->plan->groups.items[i].size)
            return i;
    return NO_INDEX;
}

uint32_t plan_offset_at(const struct placed_plan *placed, target_addr address)
{
    uint32_t group = plan_group_at(placed, address);
    return group == NO_INDEX ? NO_INDEX
                             : placed->plan->groups.items[group].offset +
                                   (uint32_t)(address - placed->groups_at[group]);
}

target_addr plan_address_of(const struct placed_plan *placed, uint32_t offset)
{
    const struct stub_group *groups = placed->plan->groups.items;
    size_t group = placed->plan->groups.count - 1;
    while (group && groups[group].offset > offset)
        group--;
    return placed->groups_at[group] + (offset - groups[group].offset);
}

uint32_t plan_displaced_to(const struct plan *plan, link_addr address)
{
    size_t count = array_count_up_to(&plan->labels, address, address);
    const struct label *label = count ? &plan->labels.items[count - 1] : NULL;
    return label && label->address == address ? label->offset : NO_INDEX;
}

static uint32_t stub_of_patch(const struct plan *plan, link_addr address, enum patch_kind kind)
{
    /* All plans of a process are asked in turn. */
    if (!plan->patches.count || address > array_last(&plan->patches)->address ||
        address < plan->patches.items[0].address)
        return NO_INDEX;
    size_t count = array_count_up_to(&plan->patches, address, address);
    const struct patch *patch = count ? &plan->patches.items[count - 1] : NULL;
    return patch && patch->address == address && patch->kind == kind ? patch->stub : NO_INDEX;
}

uint32_t plan_breakpoint_at(const struct plan *plan, link_addr address)
{
    return stub_of_patch(plan, address, PATCH_BREAKPOINT);
}

uint32_t plan_island_at(const struct plan *plan, link_addr address)
{
    return stub_of_patch(plan, address, PATCH_ISLAND);
}

static bool groups_hold_all_stubs(const struct plan *plan)
{
    uint64_t end = 0;
    array_each(group, &plan->groups) {
        if (group->offset != end)
            return false;
        end += group->size;
    }
    return end == plan->stubs.count && plan->groups.count <= MAX_STUB_GROUPS;
}

bool plan_accept_tables(struct plan *plan)
{
    link_addr end = 0;
    array_each(patch, &plan->patches) {
        bool ends_in_displacement = patch->kind == PATCH_JUMP || patch->kind == PATCH_ISLAND;
        if (patch->size > PATCH_MAX_SIZE ||
            (ends_in_displacement && patch->size < sizeof(int32_t)) || patch->address < end ||
            patch->address > INT64_MAX || patch->stub >= plan->stubs.count)
            return false;
        end = patch->address + patch->size;
        plan->phase_count = MAX(plan->phase_count, patch->phase + 1U);
    }
    return groups_hold_all_stubs(plan);
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    PLAN_ARRAYS(array_free, plan);
    free(plan);
}
