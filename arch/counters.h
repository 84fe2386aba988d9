/* The memory in which stubs count calls under --counts. Included from assembly too.
 *
 * A thread still has a ring, but writes no events to it. From low addresses to high:
 *
 *   its counters       One for each direct call or tail jump, which names an arc by itself.
 *   a counter header
 *   the ring's header  For requests.
 *   its arc table      In the place of the ring's segments.
 *
 * The arc table counts the calls that come to an entry probe, by callee and return address. If that
 * address is in code with no probes, the caller is the nearest probed function on the stack. The
 * runtime walks up to it, by the rules in the caller map of the thread's address space.
 */
#pragma once

#include "arch/ring.h"

#define COUNTER_HEADER_SIZE 2560
#define COUNTER_HEADER (RING_HEADER - COUNTER_HEADER_SIZE)
#define COUNTER_JUMP_STACK (COUNTER_HEADER + 0)
#define COUNTER_JUMP_TARGET (COUNTER_HEADER + 8)
#define COUNTER_JUMP_END (COUNTER_HEADER + 16)
#define COUNTER_TABLE_MASK (COUNTER_HEADER + 24)
#define COUNTER_TABLE_LOAD (COUNTER_HEADER + 28)
#define COUNTER_LARGEST_MASK (COUNTER_HEADER + 32)
#define COUNTER_MAP (COUNTER_HEADER + 40)
#define COUNTER_ASKED_ADDRESS (COUNTER_HEADER + 48)
#define COUNTER_ASKED_FRAME (COUNTER_HEADER + 56)
#define COUNTER_ASKED_STACK (COUNTER_HEADER + 64)
#define COUNTER_ANSWER (COUNTER_HEADER + 72)
#define COUNTER_SCRATCH (COUNTER_HEADER + 128)
#define COUNTER_PROBED (COUNTER_HEADER + 256)
#define COUNTER_CACHE (COUNTER_HEADER + 512)
#define COUNTER_CACHE_BITS 7

/* The ids of the runtime's requests. They are above those of all watches. */
#define REQUEST_RULE 0x7ffffff0  /* For the rule of the return address in `asked_address`. */
#define REQUEST_TABLE 0x7ffffff1 /* To have the full arc table emptied. */
#define REQUEST_PAGE 0x7ffffff2  /* For RULE_READABLE, if the page at `asked_address` is. */

#define ARC_ENTRY_SIZE 32
#define ARC_SITE 0
#define ARC_CALLEE 8
#define ARC_CALLER 16
#define ARC_CALLS 24

/* The table starts with this many bytes, and is doubled once a third of it is in use. Its entries
 * stay where they are, so an arc may come to have several. */
#define ARC_TABLE_FIRST_SIZE 4096
#define ARC_TABLE_LARGEST_SIZE 0x400000
#define ARC_ENTRY_LOAD (3 * ARC_ENTRY_SIZE)

/* Up to this size, each step past an entry that is in the way adds to the load too. So a table
 * grows until the arcs that are called most are found at the first try. The smallest ring has
 * room for it. */
#define ARC_TABLE_SPARSE_SIZE 0x20000

/* The byte of an address that says which region it is in. An executable and the libraries lie in
 * different ones. */
#define REGION_BYTE 4
#define REGION_COUNT 256

/* The bits of an entry's callee that are no part of its address. */
#define ARC_HAS_CALLER_BIT 63
#define ARC_HOOKED_BIT 62 /* An inlined function, which has reported itself to its hook. */

/* The low bits of a rule. */
#define RULE_KIND_MASK 7
#define RULE_ASK 0     /* The launcher has not been asked yet. */
#define RULE_PROBED 1  /* A function whose calls are counted. */
#define RULE_ROOT 2    /* Nothing called it: the start of a thread, a fiber or a signal handler. */
#define RULE_UNKNOWN 3 /* Its caller cannot be found. */
#define RULE_LINKAGE 4 /* A PLT entry. The other bits are the address of its slot. */
/* The word is no address of code. The callee's own return address may be such a word, at the start
 * of a program or a fiber. Further up the stack, it more likely shows that the walk went astray. */
#define RULE_NO_CODE 5
#define RULE_BY_STACK_POINTER 6 /* See rule_of_frame. */
#define RULE_BY_FRAME_POINTER 7
#define RULE_RETURN_SHIFT 3
#define RULE_RETURN_BITS 13

/* A whole rule, for a page that walks may read. A wrong unwind table can lead a walk off the stack,
 * and a fault there would change the program: if SIGSEGV is blocked or ignored, the kernel unblocks
 * it and resets its action before the launcher hears of it. */
#define RULE_READABLE (RULE_UNKNOWN + RULE_KIND_MASK + 1)
#define WALK_PAGE_SIZE 4096

/* A walk gives up after so many frames, or at one of this size. */
#define WALK_MAX_FRAMES 1024
#define WALK_MAX_FRAME_SIZE 0x4000000

#define CALLER_MAP_VERSION 0
#define CALLER_MAP_COUNT 4
#define CALLER_MAP_RANGES 16

#ifndef __ASSEMBLER__
#include "arch/machine.h"

/* What the thread's latest jump out of a function has noted, unless that jump has a counter. An
 * entry probe at its target, with the same stack pointer, was tail-called by that jump. */
struct jump_note {
    target_addr stack;  /* As event_stack_for gives it. 0 once an entry has looked at the note. */
    target_addr target; /* Or TAIL_TO_PROBED, if the stub cannot read it. */
    target_addr end;    /* Of the jump instruction. */
};

/* The rule for the code from `start` up to the next range. */
struct rule_range {
    target_addr start;
    uint64_t rule;
};

struct counter_header {
    struct jump_note jump;
    uint32_t table_mask; /* The table's size in bytes, less that of an entry. */
    uint32_t table_load; /* ARC_ENTRY_LOAD for each entry in use. */
    uint32_t largest_mask;
    target_addr map;

    /* For REQUEST_RULE: the return address, and the frame pointer and stack pointer there. */
    target_addr asked_address, asked_frame, asked_stack;
    uint64_t answer;

    _Alignas(128) uint64_t scratch[16]; /* The runtime's. */

    /* 0 for a region with no probed module. Most jumps out go to the C library, and would leave
     * stale notes that slow the next entry. So a jump to such a region notes only its target. */
    uint8_t probed[REGION_COUNT];

    /* The rules of single addresses that it has lately looked up. */
    struct rule_range cache[1 << COUNTER_CACHE_BITS];
};

struct arc_entry {
    target_addr site;   /* The return address, or the end of a tail jump. */
    target_addr callee; /* 0 while the entry is free. It is written last. */
    /* With ARC_HAS_CALLER_BIT: just past a place in the caller, or RULE_ROOT or RULE_UNKNOWN.
     * Without it, the caller holds the site. */
    target_addr caller;
    uint64_t calls;
};

/* Only the launcher writes it. */
struct shared_caller_map {
    uint32_t
        version; /* Odd while it is being changed. A search that sees it change starts again. */
    uint32_t count;
    _Alignas(16) struct rule_range ranges[]; /* In order. The first starts at 0. */
};

/* The rule for a frame that ends `size` bytes above a register's value. Its caller's frame pointer
 * lies `saved_at` bytes from that end, or with 0, is unchanged. Its return address lies
 * `return_depth` words below its last. That is 0 where calls push the address. */
static inline uint64_t rule_of_frame(unsigned kind, uint32_t size, int16_t saved_at,
                                     uint32_t return_depth)
{
    return (uint64_t)size << 32 | (uint32_t)(uint16_t)saved_at << 16 |
           return_depth << RULE_RETURN_SHIFT | kind;
}

/* From the ring register. Counters are numbered downwards. */
static inline int32_t counter_offset(uint32_t counter)
{
    return COUNTER_HEADER - (int32_t)((counter + 1) * sizeof(uint64_t));
}

/* With more, the lowest counter would be too close to offset 0 from the ring register. RING_ORIGIN
 * says why that matters. */
#define MAX_COUNTERS (UINT32_C(1) << 26)

/* The slot that a PLT entry jumps through, or 0. Its `size` bytes of `code` are at `address`. */
link_addr counters_linkage_slot(const uint8_t *code, size_t size, link_addr address);

/* Where the call goes that ends with these bytes, just before `end`. 0 if it is indirect. */
link_addr counters_direct_callee(const uint8_t code[MAX_CALL_SIZE], link_addr end);

#define COUNTER_FIELD_AT(field, offset)                                                            \
    _Static_assert(offsetof(struct counter_header, field) == (offset)-COUNTER_HEADER, #field)
_Static_assert(sizeof(struct counter_header) == COUNTER_HEADER_SIZE, "the header's size");
_Static_assert(sizeof(struct arc_entry) == ARC_ENTRY_SIZE, "an entry's size");
_Static_assert(offsetof(struct shared_caller_map, ranges) == CALLER_MAP_RANGES, "ranges");
COUNTER_FIELD_AT(jump.end, COUNTER_JUMP_END);
COUNTER_FIELD_AT(table_mask, COUNTER_TABLE_MASK);
COUNTER_FIELD_AT(table_load, COUNTER_TABLE_LOAD);
COUNTER_FIELD_AT(largest_mask, COUNTER_LARGEST_MASK);
COUNTER_FIELD_AT(map, COUNTER_MAP);
COUNTER_FIELD_AT(asked_address, COUNTER_ASKED_ADDRESS);
COUNTER_FIELD_AT(asked_frame, COUNTER_ASKED_FRAME);
COUNTER_FIELD_AT(asked_stack, COUNTER_ASKED_STACK);
COUNTER_FIELD_AT(answer, COUNTER_ANSWER);
COUNTER_FIELD_AT(scratch, COUNTER_SCRATCH);
COUNTER_FIELD_AT(probed, COUNTER_PROBED);
COUNTER_FIELD_AT(cache, COUNTER_CACHE);
#endif
