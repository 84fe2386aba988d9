#include "launcher/probes/stub_set.h"

const struct placed_plan *stub_set_find(const struct stub_set *set, target_addr pc)
{
    array_each(placed, &set->plans)
        if (plan_group_at(placed, pc) != NO_INDEX)
            return placed;
    return NULL;
}

/* The code in memory decides: an island that was never written, or has been restored, may be one of
 * the program's own instructions. */
void stub_set_leave_island(void *set, struct registers *registers)
{
    target_addr pc = registers_pc(registers);
    uint8_t code[PATCH_MAX_SIZE] = {0};
    space_read_some(((struct stub_set *)set)->space, pc, code, sizeof code);
    target_addr target = stub_jump_target(code, pc);
    const struct placed_plan *placed = stub_set_find(set, target);
    if (placed && plan_island_at(placed->plan, pc - placed->bias) != NO_INDEX)
        registers_set_pc(registers, target);
}

void stub_set_leave_stub(void *set, struct registers *registers)
{
    const struct placed_plan *placed = stub_set_find(set, registers_pc(registers));
    struct stub_departure departure;
    if (placed)
        stub_leave(placed, registers, space_reader, ((struct stub_set *)set)->space, false,
                   &departure);
}
