/* No instruction jumps to an address in memory, so code that goes back to the program needs a
 * register for that. x16 and x17 hold nothing across a call or a return, since the linker may use
 * them there. */
#include "arch/aarch64/registers.h"

#include "arch/aarch64/sequence.h"
#include "base/array.h"

#define MAX_VISITED 256

/* A probe's sequence saves and restores both registers, so the search goes on past its end. */
static target_addr past_sequence(target_addr pc, memory_reader *read, void *context)
{
    uint32_t words[2];
    if (!read(context, pc, words, sizeof words) || words[0] != SEQUENCE_FIRST_WORD ||
        words[1] != SEQUENCE_SECOND_WORD)
        return pc;
    for (target_addr at = pc; at - pc < UINT16_MAX && read(context, at, words, WORD_SIZE);
         at += WORD_SIZE)
        if (words[0] == SEQUENCE_LAST_WORD)
            return at + WORD_SIZE;
    return pc;
}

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
        target_addr past = past_sequence(at, read, context);
        if (past != at) {
            array_push(&places, past);
            continue;
        }
        uint8_t bytes[WORD_SIZE];
        struct instruction step;
        if (next >= MAX_VISITED || !read(context, at, bytes, sizeof bytes) ||
            !decode_word(bytes, at, &step) || step.form.flow == FLOW_INDIRECT_JUMP ||
            word_at(bytes) == WORD_BRK)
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
