/* A jump is one instruction and reaches every stub, so a window is just its site. The architecture
 * lets a branch or a breakpoint replace an instruction while other cores run it, if that is a
 * branch too. Any other is replaced only while all threads are stopped, or before its module has
 * run. */
#include "arch/planner/backend/tactics.h"

#include "arch/aarch64/emit.h"
#include "arch/planner/backend/patches.h"
#include "arch/planner/reach.h"

/* The architecture promises progress only to a loop whose exclusive pair is this close together. */
#define MAX_EXCLUSIVE_BYTES 128

/* A stub's own stores could make the exclusive store fail, each time that it is tried. */
static bool is_in_exclusive_pair(const struct part *part, link_addr site)
{
    for (link_addr at = site; at >= part->start && site - at < MAX_EXCLUSIVE_BYTES;
         at -= WORD_SIZE) {
        struct instruction step;
        if (!part_decode(part, NULL, at, &step))
            return false;
        uint32_t word = word_at(step.bytes);
        if (IS_EXCLUSIVE(word))
            return at == site || IS_LOAD_EXCLUSIVE(word);
        /* A return or a call ends the pair only for control that goes through it. */
        bool leaves = step.form.flow == FLOW_RETURN || flow_is_call(step.form.flow);
        if (word == WORD_CLREX || (leaves && at == site))
            return false;
    }
    return false;
}

static bool is_free(const struct layout *layout, link_addr site)
{
    return !layout_claim(layout, site).moved && code_is_instruction(layout->code, site) &&
           code_find(layout->code, site, site + WORD_SIZE, FACT_FIXED) == site + WORD_SIZE;
}

static bool can_move(const struct layout *layout, const struct part *part, link_addr site)
{
    const struct code *code = layout->code;
    struct instruction instruction = code_instruction(code, part, site);
    enum flow flow = instruction.form.flow;
    if (is_in_exclusive_pair(part, site))
        return false;
    if (flow != FLOW_CALL && !flow_is_direct_jump(flow))
        return true;
    struct stub_group group = reach_stub_group(code, part->group);
    link_addr target = instruction.target;
    if (reach_is_direct(&group, target))
        return true;
    /* A veneer changes x16, which only a function's start leaves free. And its ret has no call,
     * which a guarded control stack would notice. */
    return code_reaches(code, target) && !code->input->hardware_shadow_stack &&
           (flow == FLOW_CALL || code_is_entry(code, target) ||
            code_linkage_slot(code, code->decoder, target));
}

/* A call that moves to a stub becomes a jump, of which a guarded control stack knows nothing. */
bool tactics_place(struct layout *layout, const struct part *part, link_addr site)
{
    const struct planner_input *input = layout->code->input;
    if (layout_claim(layout, site).moved)
        return true;
    if (!is_free(layout, site) || !can_move(layout, part, site) ||
        (input->hardware_shadow_stack &&
         flow_is_call(code_instruction(layout->code, part, site).form.flow)))
        return false;
    layout_claim_window(layout, site, site + WORD_SIZE,
                        input->breakpoints == BREAKPOINTS_ALL ? WAY_BREAKPOINT : WAY_JUMP);
    return true;
}

bool tactics_place_call(struct layout *layout, const struct part *part, link_addr call)
{
    if (layout->code->input->breakpoints == BREAKPOINTS_ALL || !is_free(layout, call) ||
        !can_move(layout, part, call))
        return false;
    layout_claim_window(layout, call, call + WORD_SIZE, WAY_JUMP);
    return true;
}

/* A conditional branch cannot reach a stub, so both of its paths go through one. */
bool tactics_divert(struct layout *layout, const struct part *part, link_addr branch)
{
    return tactics_place(layout, part, branch);
}

bool tactics_can_retarget(const struct layout *layout, const struct instruction *call)
{
    return is_free(layout, call->address);
}

unsigned way_size(enum way way)
{
    return way == WAY_NONE ? 0 : WORD_SIZE;
}

static struct patch patch_of(link_addr address, enum patch_kind kind, uint32_t word, uint32_t stub)
{
    struct patch patch = {address, WORD_SIZE, .kind = kind, .stub = stub};
    put_word(patch.code, word);
    return patch;
}

size_t patches_for_window(const struct layout *layout, const struct instruction *head,
                          bool stays_call, uint32_t stub, struct patch out[MAX_PATCHES_PER_WINDOW])
{
    out[0] = layout_claim(layout, head->address).way == WAY_BREAKPOINT
                 ? patch_of(head->address, PATCH_BREAKPOINT, WORD_BRK, stub)
                 : patch_of(head->address, PATCH_JUMP, (stays_call ? asm_bl : asm_b)(0), stub);
    return 1;
}

struct patch patches_for_call(link_addr call, uint32_t stub)
{
    return patch_of(call, PATCH_JUMP, asm_bl(0), stub);
}
