/* Finds the code that a watched function jumps on to, where the file does not say that any is. */
#include <sys/param.h>

#include "arch/ways_out.h"

/* With no function after it, a body is taken to end here at the latest. */
#define MAX_BODY_SIZE 0x4000

static void add_body(struct planner_input *input, link_addr address)
{
    struct code_function *functions = input->functions.items;
    size_t count = input->functions.count;
    size_t before = array_count_up_to(&input->functions, address, address);
    if (!before || address - functions[before - 1].address < functions[before - 1].size)
        return;
    uint64_t room = before < count ? functions[before].address - address : MAX_BODY_SIZE;

    array_extend(&input->functions, 1);
    functions = input->functions.items;
    memmove(functions + before + 1, functions + before, (count - before) * sizeof *functions);
    array_each(function, &input->functions)
        function->parent += function->parent >= before;
    functions[before] = (struct code_function){
        .address = address, .size = MIN(room, MAX_BODY_SIZE), .parent = (uint32_t)before};
}

static void add_bodies_of(struct planner_input *input, link_addr address)
{
    size_t count = array_count_up_to(&input->functions, address, address);
    if (!count || input->functions.items[count - 1].address != address)
        return;
    struct ways_out ways = ways_out_of(input, address, input->functions.items[count - 1].size);
    array_each(way, &ways.known)
        if (!way->is_call && !way->is_slot)
            add_body(input, way->address);
    array_free(&ways.known);
}

void planner_add_watched_bodies(struct planner_input *input)
{
    for (size_t i = 0; i < input->watch_count; i++)
        if (watch_captures(&input->watches[i], CAPTURE_RESULT))
            add_bodies_of(input, input->watches[i].address);
}
