/* No instruction jumps to an address in memory, so code that goes back to the program needs a
 * register for that. x16 and x17 hold nothing across a call or a return, since the linker may use
 * them there. */
#include "arch/aarch64/registers.h"

#include "base/array.h"

#define MAX_VISITED 256

static bool is_dead(unsigned number, target_addr pc, memory_reader *read, void *context)
{
    AUTO_ARRAY ARRAY(target_addr) places = {0};
    array_push(&places, pc);
    for (size_t next = 0; next < places.count; next++) {
        target_addr at = places.items[next];
        bool is_new = true;
        for (size_t i = 0; i < next; i++)
            is_new &= places.items[i] != at;
        if (!is_new)
            continue;
        uint8_t bytes[WORD_SIZE];
        struct instruction step;
        if (next >= MAX_VISITED || !read(context, at, bytes, sizeof bytes) ||
            !decode_word(bytes, at, &step) || step.form.flow == FLOW_INDIRECT_JUMP)
            return false;
        if (step.form.reads >> number & 1)
            return false;
        enum flow flow = step.form.flow;
        if (form_writes(&step.form, number) || flow_is_call(flow))
            continue;
        if (flow_is_direct_jump(flow))
            array_push(&places, step.target);
        if (flow_runs_on(flow))
            array_push(&places, step.end);
    }
    return true;
}

unsigned registers_find_dead(target_addr pc, memory_reader *read, void *context)
{
    return is_dead(X17, pc, read, context)   ? X17
           : is_dead(X16, pc, read, context) ? X16
                                             : REGISTER_NONE;
}
