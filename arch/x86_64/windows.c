#include "arch/x86_64/windows.h"

#include <sys/param.h>

#include "arch/planner/backend/patches.h"
#include "arch/planner/loops.h"
#include "arch/planner/sites.h"
#include "arch/x86_64/opcodes.h"

#define MAX_LOOK_BACK 48
#define MAX_PADDING 64

/* A window costs a jump to its stub and a jump back, so joining two windows is worth moving many
 * more instructions. Moving a branch costs extra: paths that log nothing then go through the stub
 * too. */
enum cost {
    COST_INSTRUCTION = 1,
    COST_BRANCH = 5,
    COST_TARGET = 8,
    COST_WINDOW = 12,
};

#define WAYS_IN (FACT_PINNED | FACT_BRANCHED)

bool window_is_free_padding(const struct layout *layout, link_addr address)
{
    const struct code *code = layout->code;
    struct claim claim = layout_claim(layout, address);
    if (claim.moved || claim.written)
        return false;
    /* What enters padding runs on through the rest of it. */
    for (link_addr at = address; address - at < MAX_PADDING; at--) {
        uint8_t facts = *code_facts(code, at);
        if (!(facts & FACT_PADDING))
            return at != address;
        if (facts & (WAYS_IN | FACT_FIXED) || at == code->low)
            break;
    }
    return false;
}

/* A displaced call is emulated by a push and a jump, and the push moves the stack pointer. */
static bool can_emulate(const struct form *call)
{
    return call->base != REGISTER_RSP && call->source != REGISTER_RSP;
}

static bool add_instruction(const struct layout *layout, const struct instruction *instruction,
                            struct window_rules rules, struct window *window)
{
    const uint8_t *facts = code_facts(layout->code, instruction->address);
    const struct form *form = &instruction->form;
    struct claim claim = layout_claim(layout, instruction->address);
    bool is_first = instruction->address == window->start;
    if (claim.moved && !claim.way)
        return !is_first;

    for (unsigned i = 0; i < form->length; i++)
        if (facts[i] & (i ? FACT_FIXED | WAYS_IN : FACT_FIXED))
            return false;
    if (form->is_relative && !code_reaches(layout->code, instruction->target))
        return false;
    if (claim.written && !claim.moved)
        return false; /* A WAY_PUN jump uses this byte as its displacement. */
    if (claim.way) {
        bool can_grow = claim.way == WAY_JUMP || claim.way == WAY_SHORT_JUMP;
        bool can_go = claim.way == WAY_JUMP && !claim.relied_on && !claim.rank;
        if (instruction->address == rules.avoid || !(is_first ? can_grow : can_go))
            return false;
        window->cost -= COST_WINDOW;
    } else {
        if (flow_is_call(form->flow) && !(rules.call && can_emulate(form)))
            return false;
        window->cost += form->flow == FLOW_BRANCH ? COST_BRANCH : COST_INSTRUCTION;
    }
    if ((is_first && rules.way != WAY_BYPASS) || !(facts[0] & WAYS_IN))
        return true;
    if (facts[0] & FACT_PINNED || !rules.targets || window->target_count == WINDOW_MAX_TARGETS)
        return false;
    window->targets[window->target_count++] = instruction->address;
    window->cost += COST_TARGET;
    return true;
}

static bool continues_window(const struct layout *layout, link_addr address)
{
    struct claim claim = layout_claim(layout, address);
    return claim.moved && !claim.way;
}

static bool only_branched_to(const struct code *code, const struct part *part, link_addr address)
{
    struct instruction before;
    if ((*code_facts(code, address) & WAYS_IN) != FACT_BRANCHED)
        return false;
    if (!code_instruction_before(code, part, address, &before))
        return !(*code_facts(code, address - 1) & FACT_CODE);
    return !flow_runs_on(before.form.flow) || sites_never_returns(code, &before);
}

bool window_measure(const struct layout *layout, const struct part *part, link_addr start,
                    link_addr end, struct window_rules rules, struct window *out)
{
    const struct code *code = layout->code;
    *out = (struct window){.start = start, .cost = COST_WINDOW};
    if (!code_is_instruction(code, start))
        return false;
    if (rules.way == WAY_BYPASS &&
        (layout_claim(layout, start).way || !only_branched_to(code, part, start)))
        return false;
    if (!layout_claim(layout, start).way) {
        if (!layout_is_atomic(start, way_size(rules.way)))
            return false;
        end = MAX(end, start + way_size(rules.way));
    }

    link_addr at = start;
    bool is_return_address = false;
    while (at < end || continues_window(layout, at)) {
        if (at >= part->limit || is_return_address)
            return false;
        if (code_is_instruction(code, at)) {
            struct instruction instruction = code_instruction(code, part, at);
            /* A preempted goroutine can resume at any instruction, unseen. */
            if ((part->function->is_go && at != start && at != part->stack_check_branch) ||
                !add_instruction(layout, &instruction, rules, out))
                return false;
            is_return_address = flow_is_call(instruction.form.flow);
            at = instruction.end;
        } else if (continues_window(layout, at) || window_is_free_padding(layout, at)) {
            at++;
        } else {
            return false;
        }
    }
    out->end = at;
    return true;
}

bool window_is_allowed(const struct layout *layout, const struct part *part,
                       const struct window *window)
{
    return !layout->spares_loops || !loops_would_move(layout, part, window->start, window->end);
}

static bool step_back(const struct layout *layout, const struct part *part, link_addr *start)
{
    link_addr end = *start;
    while (end > part->start && *code_facts(layout->code, end - 1) & FACT_PADDING)
        end--;
    struct instruction before;
    if (!code_instruction_before(layout->code, part, end, &before) ||
        flow_is_call(before.form.flow))
        return false;
    *start = layout_claim(layout, before.address).moved ? layout_head_of(layout, before.address)
                                                        : before.address;
    return true;
}

size_t window_choices(const struct layout *layout, const struct part *part, link_addr site,
                      struct window_rules rules, struct window out[WINDOW_MAX_CHOICES])
{
    uint8_t barriers = rules.targets ? FACT_PINNED : WAYS_IN;
    size_t count = 0;
    link_addr start = site;
    do {
        struct window window;
        if (window_measure(layout, part, start, site + 1, rules, &window)) {
            size_t place = count++;
            for (; place && out[place - 1].cost > window.cost; place--)
                out[place] = out[place - 1];
            out[place] = window;
        }
    } while (count < WINDOW_MAX_CHOICES && site - start < MAX_LOOK_BACK &&
             !(*code_facts(layout->code, start) & barriers) && step_back(layout, part, &start));
    return count;
}
