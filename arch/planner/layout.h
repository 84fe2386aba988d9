/* Which bytes the windows and islands chosen so far have claimed. Claims can be taken back, so a
 * tactic can be tried.
 *
 * A window is a run of instructions that move to a stub. Its head, the first of them, is replaced
 * by the way there. Ranks order the writes: a window is written after the windows of lower rank,
 * which include those that hold its island or a branch into its middle. */
#pragma once

#include "arch/planner/code.h"

/* How control gets from the head of a window to its stub. A machine need not use them all. */
enum way {
    WAY_NONE, /* Not a head. */
    WAY_JUMP,
    WAY_SHORT_JUMP,
    WAY_BREAKPOINT,
    /* A conditional branch stays, and only its target changes: to the stub, or to an island. */
    WAY_BRANCH,
    WAY_SHORT_BRANCH,
    /* Only the opcode of a short jump is written. The next byte, unchanged, says where its island
     * has to be. */
    WAY_PUN,
    /* Nothing is written: only branches lead to the head, and all of them are redirected. */
    WAY_BYPASS,
};

#define MAX_RANK 3

/* What has been decided for one byte of code. */
struct claim {
    uint8_t moved : 1;   /* It is in a window. */
    uint8_t written : 1; /* By the way into a window, or by an island. */
    uint8_t way : 3;     /* enum way. This and the rest are set only at a head. */
    uint8_t rank : 2;
    uint8_t relied_on : 1; /* A window of higher rank needs this one to keep its head and rank. */
};

/* Few bytes are claimed, so claims are kept only for the blocks that have any. */
#define CLAIMS_PER_BLOCK 64

struct island {
    link_addr head, address;
};

struct branch {
    link_addr target, source;
};

struct claim_change {
    link_addr address;
    struct claim before;
};

struct layout_savepoint {
    size_t changes, islands;
};

struct layout {
    struct code *code;
    ARRAY(struct claim) claims; /* In blocks. The first block stays empty. */
    uint32_t *claim_blocks;     /* For each block of the code, where its claims start. */
    byte_array *loop_marks;     /* Owned by loops.c, which fills it as it is asked. */
    bool spares_loops;          /* No part of a loop may be claimed just now. */
    ARRAY(struct island) islands;
    ARRAY(struct claim_change) changes; /* For layout_undo. */
    /* The direct branches within one function, by target. */
    const struct part *branches_of;
    ARRAY(struct branch) branches;
};

void layout_init(struct layout *layout, struct code *code);
void layout_free(struct layout *layout);

static inline struct claim layout_claim(const struct layout *layout, link_addr address)
{
    uint64_t offset = address - layout->code->low;
    return layout->claims
        .items[layout->claim_blocks[offset / CLAIMS_PER_BLOCK] + offset % CLAIMS_PER_BLOCK];
}

void layout_set(struct layout *layout, link_addr address, struct claim claim);

/* layout_undo takes back all that was claimed since the savepoint. */
struct layout_savepoint layout_savepoint(const struct layout *layout);
void layout_undo(struct layout *layout, struct layout_savepoint savepoint);

/* Makes the claims so far final, and forgets how to undo them. */
void layout_keep(struct layout *layout);

/* The head of the window that moves `address`. */
link_addr layout_head_of(const struct layout *layout, link_addr address);

/* The first head from `from`, or `to`. */
link_addr layout_next_head(const struct layout *layout, link_addr from, link_addr to);

/* Claims start..end, and any windows in it, as one window. A head at `start` keeps its way. */
void layout_claim_window(struct layout *layout, link_addr start, link_addr end, enum way way);

/* False if its rank cannot be raised that far. */
bool layout_rank_above(struct layout *layout, link_addr head, unsigned rank);

/* Has the window at `head` written after the one that moves `address`. False if it cannot be. */
bool layout_order_after(struct layout *layout, link_addr head, link_addr address);

/* The branches within the function that lead to `target`. Valid until asked about another one. */
const struct branch *layout_branches_to(struct layout *layout, const struct part *owner,
                                        link_addr target, size_t *count);

/* Whether these bytes can be replaced in one write that is never seen half done. */
bool layout_is_atomic(link_addr address, unsigned size);

/* A patch may rely only on those of its own page. The program can drop any page of its code, as
 * with madvise, and the file's bytes then come back without a word to the launcher. */
bool layout_share_page(link_addr first, link_addr second);
