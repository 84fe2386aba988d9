/* Finds the code that a watched function jumps on to, where the file does not say that any is. */
#include <sys/param.h>

#include "arch/planner.h"
#include "arch/planner/code.h"

/* With no function after it, a body is taken to end here at the latest. */
#define MAX_BODY_SIZE 0x4000

/* The target of the jump that is the function's first instruction, or 0. */
static link_addr thunk_target(const struct code *code, link_addr address)
{
    address = code_skip_end_branch(code, code->decoder, address);
    size_t size;
    const uint8_t *bytes = code_bytes_at(code, address, &size);
    struct instruction first;
    bool jumps = bytes && decode(code->decoder, bytes, size, address, &first) &&
                 first.form.flow == FLOW_JUMP;
    return jumps ? first.target : 0;
}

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

void planner_add_watched_bodies(struct planner_input *input)
{
    struct code code = {.input = input, .decoder = decoder_new(0)};
    for (size_t i = 0; i < input->watch_count; i++)
        if (watch_captures(&input->watches[i], CAPTURE_RESULT))
            add_body(input, thunk_target(&code, input->watches[i].address));
    decoder_free(code.decoder);
}
