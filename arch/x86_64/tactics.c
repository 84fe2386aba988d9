#include "arch/planner/backend/tactics.h"

#include "arch/planner/backend/patches.h"
#include "arch/planner/loops.h"
#include "arch/x86_64/islands.h"
#include "arch/x86_64/opcodes.h"
#include "arch/x86_64/windows.h"

#define MAX_REDIRECTED_BRANCHES 256

/* The largest window that is made to keep a loop in one piece. */
#define MAX_MOVED_LOOP_SIZE 256

struct tactic {
    enum way way;
    bool evict, targets, call;
};

/* Cheapest first. Those that redirect no branch come first, and are used for redirecting one. */
static const struct tactic TACTICS[] = {
    {.way = WAY_JUMP},
    {.way = WAY_SHORT_JUMP},
    {.way = WAY_SHORT_JUMP, .evict = true},
    {.way = WAY_JUMP, .targets = true},
    {.way = WAY_BYPASS, .targets = true},
    {.way = WAY_SHORT_JUMP, .evict = true, .targets = true},
    {.way = WAY_PUN},
    {.way = WAY_JUMP, .targets = true, .call = true},
    {.way = WAY_SHORT_JUMP, .evict = true, .targets = true, .call = true},
};

static bool divert(struct layout *layout, const struct part *part, link_addr branch,
                   link_addr avoid);

/* Has every branch to the window's inner targets go through a stub, before the window is written.
 */
static bool redirect_branches(struct layout *layout, const struct part *part,
                              const struct window *window)
{
    for (unsigned i = 0; i < window->target_count; i++) {
        size_t count;
        const struct branch *branches =
            layout_branches_to(layout, part->owner, window->targets[i], &count);
        if (count > MAX_REDIRECTED_BRANCHES)
            return false;
        for (size_t j = 0; j < count; j++) {
            link_addr source = branches[j].source;
            if (source >= window->start && source < window->end)
                continue;
            /* With a rank, it cannot be absorbed by a window that is made for the branch. */
            if (!layout_rank_above(layout, window->start, 0) ||
                !divert(layout, code_part_at(layout->code, source), source, window->start) ||
                !layout_order_after(layout, window->start, source))
                return false;
        }
    }
    return true;
}

/* The byte after the opcode is the jump's displacement, so it must stay as it is from then on. */
static bool place_punned_island(struct layout *layout, link_addr head)
{
    const struct code *code = layout->code;
    size_t size;
    const uint8_t *bytes = code_bytes_at(code, head, &size);
    link_addr next = head + 1;
    if (size < SHORT_JUMP_SIZE || next >= code->high)
        return false;
    struct claim claim = layout_claim(layout, next);
    int8_t displacement = (int8_t)bytes[1];
    if (claim.way == WAY_JUMP || claim.way == WAY_SHORT_JUMP) {
        displacement = (int8_t)(claim.way == WAY_JUMP ? OPCODE_JUMP : OPCODE_SHORT_JUMP);
        if (!layout_order_after(layout, head, next))
            return false;
    } else if (claim.written || *code_facts(code, next) & FACT_FIXED) {
        return false;
    } else {
        claim.written = true;
        layout_set(layout, next, claim);
    }
    return island_place_at(layout, head, head + SHORT_JUMP_SIZE + (link_addr)displacement);
}

static bool claim(struct layout *layout, const struct part *part, const struct window *window,
                  struct tactic tactic)
{
    if (part->function->is_go && layout->code->input->outlives_launcher && tactic.way != WAY_JUMP &&
        tactic.way != WAY_BREAKPOINT)
        return false; /* It would need an island; see go.c. */
    struct layout_savepoint savepoint = layout_savepoint(layout);
    enum way new_way = layout_claim(layout, window->start).way ? WAY_NONE : tactic.way;
    layout_claim_window(layout, window->start, window->end, tactic.way);
    bool is_short = new_way == WAY_SHORT_JUMP || new_way == WAY_SHORT_BRANCH;
    if (redirect_branches(layout, part, window) &&
        (!is_short || island_place(layout, window->start, tactic.evict)) &&
        (new_way != WAY_PUN || place_punned_island(layout, window->start)))
        return true;
    layout_undo(layout, savepoint);
    return false;
}

/* A call that moves to a stub becomes a push and a jump, of which a shadow stack knows nothing. It
 * also spoils the prediction of returns, so it comes after all that spares loops. */
static bool may_move_calls(const struct layout *layout)
{
    return !layout->code->input->hardware_shadow_stack && !layout->spares_loops;
}

static bool try_tactic(struct layout *layout, const struct part *part, link_addr site,
                       struct tactic tactic, link_addr avoid)
{
    struct window_rules rules = {tactic.way, tactic.targets, tactic.call, avoid};
    struct window choices[WINDOW_MAX_CHOICES];
    size_t count = window_choices(layout, part, site, rules, choices);
    for (size_t i = 0; i < count; i++) {
        if (!window_is_allowed(layout, part, &choices[i]))
            continue;
        if (claim(layout, part, &choices[i], tactic))
            return true;
        if (!tactic.targets && tactic.way != WAY_PUN)
            break; /* The others would find no island either. */
    }
    return false;
}

static bool try_alone(struct layout *layout, const struct part *part, link_addr site,
                      struct tactic tactic)
{
    struct window window;
    struct window_rules rules = {.way = tactic.way, .call = tactic.call};
    return window_measure(layout, part, site, site + 1, rules, &window) &&
           claim(layout, part, &window, tactic);
}

static bool place(struct layout *layout, const struct part *part, link_addr site, link_addr avoid)
{
    if (layout_claim(layout, site).moved)
        return true;
    enum breakpoint_use breakpoints = layout->code->input->breakpoints;
    for (size_t i = 0; i < COUNT_OF(TACTICS) && breakpoints != BREAKPOINTS_ALL; i++) {
        if (avoid && TACTICS[i].targets)
            return false;
        if ((!TACTICS[i].call || may_move_calls(layout)) &&
            try_tactic(layout, part, site, TACTICS[i], avoid))
            return true;
    }
    return breakpoints != BREAKPOINTS_NEVER && !layout->spares_loops &&
           try_alone(layout, part, site,
                     (struct tactic){.way = WAY_BREAKPOINT, .call = may_move_calls(layout)});
}

/* Retargeting leaves the path that does not branch as fast as it was. */
static bool retarget(struct layout *layout, const struct part *part, link_addr branch)
{
    const struct code *code = layout->code;
    struct instruction instruction = code_instruction(code, part, branch);
    bool logs_on_arrival =
        *code_facts(code, branch) & FACT_LANDING || branch == part->owner->entry_site;
    if (instruction.form.flow != FLOW_BRANCH || logs_on_arrival ||
        code->input->breakpoints == BREAKPOINTS_ALL)
        return false;
    enum way way = instruction.form.displacement_size == 1 ? WAY_SHORT_BRANCH : WAY_BRANCH;
    return instruction.form.length == way_size(way) &&
           try_alone(layout, part, branch, (struct tactic){.way = way, .evict = true});
}

static bool divert(struct layout *layout, const struct part *part, link_addr branch,
                   link_addr avoid)
{
    return layout_claim(layout, branch).moved || retarget(layout, part, branch) ||
           place(layout, part, branch, avoid);
}

/* A loop that moves in one piece runs in its stub as fast as it did in place. */
static bool move_whole_loop(struct layout *layout, const struct part *part, link_addr site)
{
    struct tactic tactic = {.way = WAY_JUMP, .targets = true};
    struct window_rules rules = {.way = tactic.way, .targets = tactic.targets};
    struct window choices[WINDOW_MAX_CHOICES], whole;
    size_t count = layout->code->input->breakpoints == BREAKPOINTS_ALL
                       ? 0
                       : window_choices(layout, part, site, rules, choices);
    for (size_t i = 0; i < count; i++) {
        link_addr start = choices[i].start, end = choices[i].end;
        if (!loops_enclose(layout, part, &start, &end) || end - start > MAX_MOVED_LOOP_SIZE)
            continue;
        if (layout_claim(layout, start).moved)
            start = layout_head_of(layout, start);
        if (window_measure(layout, part, start, end, rules, &whole) &&
            claim(layout, part, &whole, tactic))
            return true;
    }
    return false;
}

typedef bool placer(struct layout *layout, const struct part *part, link_addr site,
                    link_addr avoid);

/* A loop is cut only if nothing else gives the site its probe. */
static bool place_around_loops(struct layout *layout, const struct part *part, link_addr site,
                               placer *place_site)
{
    layout->spares_loops = true;
    bool placed = place_site(layout, part, site, 0) || move_whole_loop(layout, part, site);
    layout->spares_loops = false;
    return placed || place_site(layout, part, site, 0);
}

bool tactics_place(struct layout *layout, const struct part *part, link_addr site)
{
    return place_around_loops(layout, part, site, place);
}

bool tactics_place_call(struct layout *layout, const struct part *part, link_addr call)
{
    return layout->code->input->breakpoints != BREAKPOINTS_ALL &&
           !layout_claim(layout, call).moved &&
           try_alone(layout, part, call, (struct tactic){.way = WAY_JUMP, .call = true});
}

bool tactics_divert(struct layout *layout, const struct part *part, link_addr branch)
{
    return place_around_loops(layout, part, branch, divert);
}

bool tactics_can_retarget(const struct layout *layout, const struct instruction *call)
{
    if (call->form.length != JUMP_SIZE || !layout_is_atomic(call->address, JUMP_SIZE))
        return false;
    for (link_addr at = call->address; at < call->end; at++) {
        struct claim claim = layout_claim(layout, at);
        uint8_t bars = at == call->address ? FACT_FIXED : FACT_FIXED | FACT_PINNED | FACT_BRANCHED;
        if (claim.moved || claim.written || *code_facts(layout->code, at) & bars)
            return false;
    }
    return true;
}
