#include "arch/planner/loops.h"

#include <sys/param.h>

/* A round of a longer loop takes so long that two more jumps are lost in it. */
#define MAX_LOOP_SIZE 1024

/* What layout->loops holds for a byte. */
enum mark {
    MARK_SEARCHED = 1, /* At a part's start: its loops have been marked. */
    MARK_IN_LOOP = 2,  /* The instruction that starts here runs in a loop's rounds. */
    MARK_FIRST = 4,    /* A loop's branch leads back to here. */
    MARK_SPANNED = 8,  /* It lies after a loop's first byte, and before its end. */
};

struct step {
    link_addr address, target; /* The target of a direct jump or branch, or 0. */
    uint8_t length, flow;
};

static uint8_t *marks_at(const struct layout *layout, link_addr address)
{
    return &layout->loops[address - layout->code->low];
}

/* A branch that leads back may be no loop, as when it goes to a shared epilogue. It is one if its
 * target leads to it again. `back` is in an array that goes back as far as that target. */
static void mark_loop(const struct layout *layout, const struct step *steps,
                      const struct step *back)
{
    link_addr first = back->target;
    bool leads_to_back[MAX_LOOP_SIZE + INSTRUCTION_MAX_SIZE + 1] = {0};
    leads_to_back[back->address - first] = true;
    const struct step *step = back;
    while (step > steps && step[-1].address >= first) {
        step--;
        bool skips = step->target > step->address && step->target <= back->address;
        leads_to_back[step->address - first] =
            step->flow == FLOW_INDIRECT_JUMP || (skips && leads_to_back[step->target - first]) ||
            (flow_runs_on(step->flow) && leads_to_back[step->address + step->length - first]);
    }
    if (!leads_to_back[0])
        return;
    for (; step <= back; step++)
        *marks_at(layout, step->address) |= leads_to_back[step->address - first] ? MARK_IN_LOOP : 0;
    *marks_at(layout, first) |= MARK_FIRST;
    for (link_addr at = first + 1; at < back->address + back->length; at++)
        *marks_at(layout, at) |= MARK_SPANNED;
}

static void search(const struct layout *layout, const struct part *part)
{
    if (*marks_at(layout, part->start) & MARK_SEARCHED)
        return;
    *marks_at(layout, part->start) |= MARK_SEARCHED;
    AUTO_ARRAY ARRAY(struct step) steps = {0};
    code_each(address, layout->code, part, FACT_START)
    {
        if (!code_is_instruction(layout->code, address))
            continue;
        struct instruction instruction = code_instruction(layout->code, part, address);
        link_addr target = flow_is_direct_jump(instruction.form.flow) ? instruction.target : 0;
        array_push(&steps,
                   (struct step){address, target, instruction.form.length, instruction.form.flow});
        if (target && target >= part->start && address - target < MAX_LOOP_SIZE)
            mark_loop(layout, steps.items, array_last(&steps));
    }
}

/* Most windows are a prologue that no branch leads to, or an epilogue that holds none. Seeing that
 * saves decoding their function again. */
static bool may_overlap_loop(const struct code *code, const struct part *part, link_addr start,
                             link_addr end)
{
    end = MIN(end, part->end);
    if (code_find(code, part->start, end, FACT_BRANCHED) == end)
        return false;
    bool stays = false;
    for (link_addr at = start; (at = code_find(code, at, end, FACT_START)) < end; at++) {
        if (!code_is_instruction(code, at))
            continue;
        struct instruction instruction = code_instruction(code, part, at);
        stays = flow_runs_on(instruction.form.flow);
        if (instruction.form.flow == FLOW_BRANCH ||
            (!stays && !(*code_facts(code, at) & FACT_MAY_DEPART)))
            return true;
    }
    return stays;
}

bool loops_would_move(const struct layout *layout, const struct part *part, link_addr start,
                      link_addr end)
{
    if (!may_overlap_loop(layout->code, part, start, end))
        return false;
    search(layout, part);
    for (link_addr at = start; at < end; at++)
        if (*marks_at(layout, at) & MARK_IN_LOOP && !layout_claim(layout, at).moved)
            return true;
    return false;
}

bool loops_enclose(const struct layout *layout, const struct part *part, link_addr *start,
                   link_addr *end)
{
    if (!loops_would_move(layout, part, *start, *end))
        return false;
    while (*marks_at(layout, *start) & MARK_SPANNED)
        --*start;
    while (*marks_at(layout, *end) & MARK_SPANNED)
        ++*end;
    return true;
}

bool loops_moved_from(const struct layout *layout, link_addr address)
{
    if ((*marks_at(layout, address) & (MARK_FIRST | MARK_SPANNED)) != MARK_FIRST)
        return false;
    for (link_addr at = address + 1; *marks_at(layout, at) & MARK_SPANNED; at++)
        if (!layout_claim(layout, at).moved || layout_claim(layout, at).way)
            return false;
    return true;
}
