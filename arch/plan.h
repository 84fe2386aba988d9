/* A plan: the stubs and patches that probe one module, and the way back from a stub to the original
 * code. It holds no run-time address, so one plan serves every process that maps the module. */
#pragma once

#include "arch/machine.h"
#include "base/array.h"
#include "base/coverage.h"
#include "base/types.h"

/* No stubs lie below this, since small offsets from a null pointer must keep faulting. */
#define PLAN_LOWEST_ADDRESS (UINT64_C(1) << 20)

enum patch_kind {
    PATCH_JUMP,       /* A jump or a retargeted branch to a stub. */
    PATCH_ISLAND,     /* The same, in bytes that the program does not run. */
    PATCH_SHORT_JUMP, /* To an island. */
    PATCH_BREAKPOINT,
};

/* Bytes to replace in the module. A patch never crosses a page, so its write is never torn. */
struct patch {
    link_addr address;
    uint8_t size;
    /* With the stubs and all lower phases written, any subset of a phase gives a valid program. */
    uint8_t phase;
    uint8_t kind;                     /* enum patch_kind */
    uint8_t code[PATCH_MAX_SIZE];     /* Its bytes, but for a displacement to the stubs. */
    uint8_t original[PATCH_MAX_SIZE]; /* The bytes that it replaces. */
    uint32_t stub;                    /* The stub offset that it leads to. */
};

enum point_role {
    /* Running on at `original` in the patched module does the same as running on here: the start
     * of a stub, or a jump back. */
    POINT_EQUIVALENT,
    /* A displaced instruction, or a place between two, that only the stub can run on from. */
    POINT_DISPLACED,
    /* A sequence's jump to a runtime: at the end of a ring's segment, or for an arc not found. */
    POINT_SLOW_PATH,
};

/* What the stub bytes from `offset` up to the next point stand for. A thread that is at a point,
 * with `stack_bytes` added to its stack pointer, has the state that the unpatched program has just
 * before the instruction at `original`. */
struct point {
    uint32_t offset;
    uint8_t role;        /* enum point_role */
    uint8_t stack_bytes; /* Non-zero inside the emulation of a displaced call. */
    uint8_t rewind;      /* There: how far back the emulation starts. */
    bool logs;           /* A log sequence starts here, and ends at the next point. */
    struct {
        MACHINE_LOG_FIELDS
    } log; /* What the machine needs to take a thread out of that sequence. */
    link_addr original;
};

/* Where in the stubs a displaced instruction, not the first of its window, can be entered. */
struct label {
    link_addr address;
    uint32_t offset;
};

/* A direct call, or a direct jump to another function, that has a call stub. Its id follows those
 * of the module's functions. */
struct call_site {
    link_addr end;   /* Of its instruction. */
    uint32_t caller; /* Both index the module's functions. */
    uint32_t callee : 31, is_tail : 1;
};

/* A return address at which a stamp is logged. */
struct stamped_return {
    link_addr address;
};

/* The stubs of one stretch of a module's code, which lie together in memory. Each group starts with
 * the runtime. Only a module that is large for the reach of a jump has more than one. */
struct stub_group {
    uint32_t offset, size; /* In the plan's stubs. */
    link_addr low, high;   /* They must be within PLAN_REACH of all of this range. */
};

typedef ARRAY(uint32_t) offset_array;

struct plan {
    byte_array stubs;                /* Before placement. */
    ARRAY(struct stub_group) groups; /* By offset, and by address. */
    ARRAY(struct patch) patches;     /* By address, with no overlaps. */
    ARRAY(struct point) points;      /* By offset. */
    ARRAY(struct label) labels;      /* By address. */
    ARRAY(struct call_site) calls;
    ARRAY(struct stamped_return) stamped_returns; /* By address. */
    /* The places in the stubs that hold a displacement to the module, as if the stubs were at
     * `low`, and those that hold a link address. */
    offset_array displacements, addresses;
    offset_array counters;    /* Those that hold the offset of a counter, as if its first were 0. */
    offset_array directories; /* Those that hold the address of the ring directory. */
    unsigned phase_count;
    link_addr low, high; /* All that the stubs refer to. */
    bool has_breakpoints;
};

/* Applies `each` to every array of a plan. Plans are freed and kept on disk by this list, so their
 * other members, and the items of these arrays, must hold no pointers. */
#define PLAN_ARRAYS(each, plan)                                                                    \
    each(&(plan)->stubs);                                                                          \
    each(&(plan)->groups);                                                                         \
    each(&(plan)->patches);                                                                        \
    each(&(plan)->points);                                                                         \
    each(&(plan)->calls);                                                                          \
    each(&(plan)->stamped_returns);                                                                \
    each(&(plan)->labels);                                                                         \
    each(&(plan)->directories);                                                                    \
    each(&(plan)->counters);                                                                       \
    each(&(plan)->displacements);                                                                  \
    each(&(plan)->addresses)

/* A plan as one process has it. */
struct placed_plan {
    const struct plan *plan;
    target_addr bias;
    target_addr groups_at[MAX_STUB_GROUPS];
    uint32_t first_counter; /* If it uses counters. */
    target_addr directory;  /* See ring_directory.h. */
};

/* The index of the group whose stubs hold `address`, or NO_INDEX. */
uint32_t plan_group_at(const struct placed_plan *placed, target_addr address);

/* From an address to an offset in the stubs, or to NO_INDEX, and back. */
uint32_t plan_offset_at(const struct placed_plan *placed, target_addr address);
target_addr plan_address_of(const struct placed_plan *placed, uint32_t offset);

/* Write the stubs, and one patch's new bytes, as they must be there. */
void plan_place_stubs(const struct placed_plan *placed, uint8_t *out);
void plan_place_patch(const struct placed_plan *placed, const struct patch *patch, uint8_t *out);

/* Where a thread must go that is about to run the instruction at `address` of the unpatched module,
 * if that instruction was displaced and is not the first of its window: a stub offset, before any
 * log sequence of that instruction. Otherwise NO_INDEX. */
uint32_t plan_displaced_to(const struct plan *plan, link_addr address);

/* The stub offset that the breakpoint planted at `address` leads to, or NO_INDEX. */
uint32_t plan_breakpoint_at(const struct plan *plan, link_addr address);

/* If `address` is a planted jump in an island, the stub offset that it leads to, or NO_INDEX. */
uint32_t plan_island_at(const struct plan *plan, link_addr address);

/* Differs between builds of cyglaunch that could not take a thread out of each other's stubs. */
uint64_t plan_format(void);

/* For a plan of this format that was read from a target, with only its stubs, groups, patches and
 * points. Works out what follows from those. False if they do not fit together. */
bool plan_accept(struct plan *plan);

/* The part of that which is the same on every machine. */
bool plan_accept_tables(struct plan *plan);

void plan_free(struct plan *plan);
