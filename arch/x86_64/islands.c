#include "arch/x86_64/islands.h"

#include <limits.h>
#include <sys/param.h>

#include "arch/x86_64/opcodes.h"
#include "arch/x86_64/windows.h"

/* How far before an island the window that makes room for it may start. */
#define MAX_HOST_SIZE 48

/* The addresses at which an island may start. */
struct reach {
    link_addr first, last;
};

static bool is_free(const struct layout *layout, link_addr address)
{
    struct claim claim = layout_claim(layout, address);
    return claim.moved ? !claim.written : window_is_free_padding(layout, address);
}

static bool claim_island(struct layout *layout, link_addr head, link_addr address)
{
    if (!layout_is_atomic(address, JUMP_SIZE) || !layout_share_page(head, address))
        return false;
    struct layout_savepoint savepoint = layout_savepoint(layout);
    for (link_addr at = address; at < address + JUMP_SIZE; at++) {
        struct claim claim = layout_claim(layout, at);
        if (claim.moved && !layout_order_after(layout, head, at)) {
            layout_undo(layout, savepoint);
            return false;
        }
        claim.written = true;
        layout_set(layout, at, claim);
    }
    array_push(&layout->islands, (struct island){head, address});
    return true;
}

/* Searches from the highest address down. That leaves the start of a run of padding free for the
 * return before it, whose window may need to run into it. */
static bool use_free_bytes(struct layout *layout, link_addr head, struct reach reach)
{
    unsigned run = 0;
    for (link_addr at = reach.last + JUMP_SIZE; at-- > reach.first;) {
        run = is_free(layout, at) ? run + 1 : 0;
        if (run >= JUMP_SIZE && claim_island(layout, head, at))
            return true;
    }
    return false;
}

static bool can_host(const struct part *part)
{
    const struct part *owner = part->owner;
    return part->decoded && !part->undecodable && !part->function->is_go && !owner->opaque &&
           (!owner->function->fragment || owner->function->wanted);
}

/* A window from `start` whose last five bytes, or more, are free and in reach. */
static bool measure_host(const struct layout *layout, const struct part *part, link_addr head,
                         link_addr start, struct reach reach, struct window *out)
{
    struct claim claim = layout_claim(layout, start);
    link_addr island = start + JUMP_SIZE;
    if (claim.way) {
        if (claim.rank == MAX_RANK)
            return false;
        island = start + 1;
        for (link_addr at = island;
             layout_claim(layout, at).moved && !layout_claim(layout, at).way;)
            island = layout_claim(layout, at++).written ? at : island;
    }
    island = MAX(island, reach.first);
    struct window_rules rules = {.way = WAY_JUMP, .avoid = head};
    return island <= reach.last && layout_share_page(head, start) &&
           layout_share_page(head, island) && layout_is_atomic(island, JUMP_SIZE) &&
           window_measure(layout, part, start, island + JUMP_SIZE, rules, out);
}

static bool evict_neighbours(struct layout *layout, link_addr head, struct reach reach)
{
    const struct code *code = layout->code;
    const struct part *part = NULL;
    struct window best = {.cost = INT_MAX}, window;
    link_addr start = reach.first - MIN(reach.first - code->low, MAX_HOST_SIZE);
    for (; start < reach.last; start++) {
        if (!code_is_instruction(code, start))
            continue;
        if (!part || !part_holds(part, start))
            part = code_part_at(code, start);
        if (can_host(part) && measure_host(layout, part, head, start, reach, &window) &&
            window.cost < best.cost && window_is_allowed(layout, part, &window))
            best = window;
    }
    if (!best.end)
        return false;
    layout_claim_window(layout, best.start, best.end, WAY_JUMP);
    return use_free_bytes(layout, head, reach);
}

static bool place_within(struct layout *layout, link_addr head, link_addr first, link_addr last,
                         bool evict)
{
    const struct code *code = layout->code;
    if (code->high - code->low < JUMP_SIZE)
        return false;
    struct reach reach = {MAX(first, code->low), MIN(last, code->high - JUMP_SIZE)};
    return reach.first <= reach.last && (use_free_bytes(layout, head, reach) ||
                                         (evict && evict_neighbours(layout, head, reach)));
}

bool island_place(struct layout *layout, link_addr head, bool evict)
{
    link_addr from = head + SHORT_JUMP_SIZE;
    return place_within(layout, head, from - MIN(from, -INT8_MIN), from + INT8_MAX, evict);
}

bool island_place_at(struct layout *layout, link_addr head, link_addr address)
{
    return place_within(layout, head, address, address, true);
}
