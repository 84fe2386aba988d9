#include "arch/planner/reach.h"

#include <sys/param.h>

/* The rest of a jump's reach is left for the stubs themselves, and for the module's neighbours. */
#define MAX_DISTANCE_TO_ROOM (PLAN_REACH / 4 * 3)

/* About how many bytes of stubs a function gets, beside those for each byte of its code. */
#define STUB_BYTES_PER_FUNCTION 300
#define STUB_BYTES_PER_BYTE 2

struct link_range {
    link_addr start, end;
};

/* The segments around `address`, up to the ends of the module or a gap that can hold stubs. */
static struct link_range occupied_around(const struct planner_input *input, link_addr address)
{
    struct link_range range = {input->low, MAX(input->high, address)};
    for (size_t i = 1; i < input->segments.count; i++) {
        const struct code_segment *before = &input->segments.items[i - 1], *after = before + 1;
        link_addr gap = before->address + before->size;
        /* A writable segment may be larger in memory than in the file. */
        if (before->writable || after->address < gap + STUB_GROUP_SPAN)
            continue;
        if (after->address <= address)
            range.start = after->address;
        else
            range.end = MIN(range.end, gap);
    }
    return range;
}

/* Below a module with a fixed address, there is only so much memory for the stubs of all functions
 * up to this one. A plan that can have just one group is placed whole or not at all. */
static bool has_room_in_reach(const struct code *code, link_addr start, link_addr end,
                              uint64_t stub_bytes)
{
    if (MAX_STUB_GROUPS == 1)
        return true;
    struct link_range occupied = occupied_around(code->input, start);
    return (end - occupied.start <= MAX_DISTANCE_TO_ROOM &&
            (!code->input->fixed_address || PLAN_LOWEST_ADDRESS + stub_bytes <= occupied.start)) ||
           occupied.end - start <= MAX_DISTANCE_TO_ROOM;
}

bool reach_join_group(struct code *code, struct part *part, uint64_t size)
{
    struct code_group *last = code->groups.count ? array_last(&code->groups) : NULL;
    link_addr end = part->start + size;
    uint64_t stub_bytes =
        (last ? last->stub_bytes : 0) +
        (part->function->wanted ? STUB_BYTES_PER_FUNCTION + STUB_BYTES_PER_BYTE * size : 0);
    if (size > STUB_GROUP_SPAN || !has_room_in_reach(code, part->start, end, stub_bytes))
        return false;
    if (last && end - last->start <= STUB_GROUP_SPAN)
        *last = (struct code_group){last->start, end, stub_bytes};
    else if (code->groups.count < MAX_STUB_GROUPS &&
             (!last || end - code->low <= STUB_REFERENCE_DISTANCE))
        array_push(&code->groups, (struct code_group){part->start, end, stub_bytes});
    else
        return false;
    part->group = (uint8_t)(code->groups.count - 1);
    return true;
}

struct stub_group reach_stub_group(const struct code *code, size_t index)
{
    const struct code_group *group = &code->groups.items[index];
    return (struct stub_group){
        .low = MAX(code->reach_low, group->start - MIN(group->start, STUB_GROUP_MARGIN)),
        .high = MIN(code->reach_high, group->end + STUB_GROUP_MARGIN)};
}
