#include "arch/planner/layout.h"

#include <sys/param.h>

#include "arch/planner/backend/patches.h"
#include "base/kernel.h"
#include "base/memory.h"

static uint32_t add_block(struct layout *layout)
{
    memset(array_extend(&layout->claims, CLAIMS_PER_BLOCK), 0,
           CLAIMS_PER_BLOCK * sizeof(struct claim));
    return (uint32_t)layout->claims.count - CLAIMS_PER_BLOCK;
}

void layout_init(struct layout *layout, struct code *code)
{
    size_t blocks = (code->high - code->low) / CLAIMS_PER_BLOCK + 1;
    *layout = (struct layout){.code = code,
                              .claim_blocks = memory_alloc(blocks, sizeof(uint32_t)),
                              .loop_marks = NEW(byte_array)};
    add_block(layout);
}

void layout_free(struct layout *layout)
{
    array_free(&layout->claims);
    free(layout->claim_blocks);
    array_free(layout->loop_marks);
    free(layout->loop_marks);
    array_free(&layout->islands);
    array_free(&layout->changes);
    array_free(&layout->branches);
}

static struct claim *claim_to_change(struct layout *layout, link_addr address)
{
    uint64_t offset = address - layout->code->low;
    uint32_t *block = &layout->claim_blocks[offset / CLAIMS_PER_BLOCK];
    if (!*block)
        *block = add_block(layout);
    return &layout->claims.items[*block + offset % CLAIMS_PER_BLOCK];
}

void layout_set(struct layout *layout, link_addr address, struct claim claim)
{
    struct claim *place = claim_to_change(layout, address);
    array_push(&layout->changes, (struct claim_change){address, *place});
    *place = claim;
}

struct layout_savepoint layout_savepoint(const struct layout *layout)
{
    return (struct layout_savepoint){layout->changes.count, layout->islands.count};
}

void layout_undo(struct layout *layout, struct layout_savepoint savepoint)
{
    for (; layout->changes.count > savepoint.changes; layout->changes.count--) {
        const struct claim_change *change = array_last(&layout->changes);
        *claim_to_change(layout, change->address) = change->before;
    }
    layout->islands.count = savepoint.islands;
}

void layout_keep(struct layout *layout)
{
    layout->changes.count = 0;
}

link_addr layout_head_of(const struct layout *layout, link_addr address)
{
    while (!layout_claim(layout, address).way)
        address--;
    return address;
}

/* Skips a whole block that has no claims, and otherwise eight unclaimed bytes at a time. */
link_addr layout_next_head(const struct layout *layout, link_addr from, link_addr to)
{
    while (from < to && !layout_claim(layout, from).way) {
        uint64_t offset = from - layout->code->low, word = 1;
        uint32_t block = layout->claim_blocks[offset / CLAIMS_PER_BLOCK];
        if (offset % sizeof word == 0)
            memcpy(&word, &layout->claims.items[block + offset % CLAIMS_PER_BLOCK], sizeof word);
        from += !block ? CLAIMS_PER_BLOCK - offset % CLAIMS_PER_BLOCK : word ? 1 : sizeof word;
    }
    return MIN(from, to);
}

void layout_claim_window(struct layout *layout, link_addr start, link_addr end, enum way way)
{
    struct claim head = layout_claim(layout, start);
    if (!head.way)
        head = (struct claim){.moved = true, .written = true, .way = way};
    /* A window that is absorbed loses its jump, which frees those bytes. An island stays. */
    link_addr absorbed_jump_end = 0;
    for (link_addr at = start + 1; at < end; at++) {
        struct claim claim = layout_claim(layout, at);
        if (claim.way)
            absorbed_jump_end = at + way_size(claim.way);
        bool written =
            at < start + way_size(head.way) || (claim.written && at >= absorbed_jump_end);
        layout_set(layout, at, (struct claim){.moved = true, .written = written});
    }
    layout_set(layout, start, head);
}

bool layout_rank_above(struct layout *layout, link_addr head, unsigned rank)
{
    struct claim claim = layout_claim(layout, head);
    if (claim.rank > rank)
        return true;
    if (claim.relied_on || rank == MAX_RANK)
        return false;
    claim.rank = rank + 1;
    layout_set(layout, head, claim);
    return true;
}

/* A WAY_BYPASS window changes none of its own bytes, so it may depend on a patch in another page.
 * Its bytes are marked as written, so that no island is put there later. */
static bool keep_unwritten(struct layout *layout, link_addr head)
{
    struct claim claim = layout_claim(layout, head);
    if (claim.way != WAY_BYPASS || claim.relied_on)
        return false;
    for (link_addr at = head + 1; (claim = layout_claim(layout, at)).moved && !claim.way; at++) {
        claim.written = true;
        layout_set(layout, at, claim);
    }
    return true;
}

bool layout_order_after(struct layout *layout, link_addr head, link_addr address)
{
    link_addr other = layout_head_of(layout, address);
    struct claim earlier = layout_claim(layout, other);
    if (other == head || !(layout_share_page(head, other) || keep_unwritten(layout, head)) ||
        !layout_rank_above(layout, head, earlier.rank))
        return false;
    earlier.relied_on = true;
    layout_set(layout, other, earlier);
    return true;
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    return a->target != b->target ? COMPARE(a->target, b->target) : COMPARE(a->source, b->source);
}

static void list_branches(struct layout *layout, const struct part *owner)
{
    const struct code *code = layout->code;
    layout->branches_of = owner;
    layout->branches.count = 0;
    for (const struct part *part = owner; part; part = part->next)
        code_each(address, code, part, FACT_START)
        {
            if (!code_is_instruction(code, address))
                continue;
            struct instruction instruction = code_instruction(code, part, address);
            if (flow_is_direct_jump(instruction.form.flow))
                array_push(&layout->branches, (struct branch){instruction.target, address});
        }
    array_sort(&layout->branches, compare_branches);
}

const struct branch *layout_branches_to(struct layout *layout, const struct part *owner,
                                        link_addr target, size_t *count)
{
    if (layout->branches_of != owner)
        list_branches(layout, owner);
    size_t first = array_count_up_to(&layout->branches, target, target - 1);
    *count = array_count_up_to(&layout->branches, target, target) - first;
    return *count ? &layout->branches.items[first] : NULL;
}

bool layout_share_page(link_addr first, link_addr second)
{
    return first / MIN_PAGE_BYTES == second / MIN_PAGE_BYTES;
}

bool layout_is_atomic(link_addr address, unsigned size)
{
    return address % MIN_PAGE_BYTES + size <= MIN_PAGE_BYTES;
}
