/* The planner: a pure function from a module's code, and what is known about it, to a plan. */
#pragma once

#include "arch/plan.h"
#include "arch/watch.h"

enum breakpoint_use {
    BREAKPOINTS_NEVER,
    BREAKPOINTS_WHERE_NEEDED,
    BREAKPOINTS_ALL,
};

struct code_segment {
    link_addr address;
    uint64_t size;
    const uint8_t *bytes;
    bool executable, writable;
};

struct code_function {
    link_addr address;
    uint64_t size;
    uint32_t parent;   /* Its own index, or for a split-off part, its function's. */
    bool fragment;     /* Not entered by a call. */
    bool may_be_data;  /* Only a label says that it starts here. */
    bool unnamed;      /* So it may be a split-off part that nothing marks as one. */
    bool is_clone;     /* The compiler made it from another function. */
    bool wanted;       /* Probe its entry and exits. */
    bool keeps_probes; /* Every call goes through its entry probe, and every exit has a probe. */
    bool stamped;      /* With `wanted` and `keeps_probes`: its calls get a stamp at both ends. */
    bool switches;     /* Probe where it moves to another stack. */
    bool pops_return;  /* It resumes a stack with its own return address popped. */
    bool is_linkage;   /* A procedure linkage table. */
    bool is_veneer;    /* A linker added it, to pass on branches that do not reach. */
    bool is_go;
    bool go_system; /* Part of Go's runtime, which budgets every byte of stack. */
};

/* Bytes that must stay as they are. */
struct fixed_range {
    link_addr start, end;
    const char *reason;
};

typedef ARRAY(link_addr) address_array;

/* A pointer to code that the loader fills in. */
struct code_slot {
    link_addr place, target;
};

/* System calls before which an EVENT_REQUEST is posted, where the code names them by number. */
struct syscall_watch {
    const long *numbers;
    size_t count;
    address_array functions;  /* The C library's syscall, and its slots. */
    address_array protectors; /* mprotect, where it allows both writing and running. */
    uint32_t instruction_id, function_id, unprotect_id;
};

struct planner_input {
    link_addr low, high;                   /* What the module takes up in memory. */
    ARRAY(struct code_segment) segments;   /* By address. */
    ARRAY(struct code_function) functions; /* By address, with no overlaps. */
    ARRAY(struct fixed_range) fixed;
    address_array landing_pads;
    address_array silent_pads; /* Landing pads that get no probe. */
    address_array pointers;    /* Addresses that relocations or symbols give to others. */
    address_array grow_stack; /* __morestack, which resumes its caller past the next instruction. */
    address_array never_return;    /* Functions such as abort, and their slots. */
    address_array handle_bytes;    /* Functions such as memcpy and mprotect, and their slots. */
    address_array return_twice;    /* Functions such as setjmp, and the slots they are called by. */
    address_array return_argument; /* Functions such as memset, and their slots. */
    address_array enter_hook, exit_hook; /* Those of -finstrument-functions, and their slots. */
    ARRAY(struct code_slot) code_slots;  /* By place. Those of the GOT, or with hooks, all. */
    /* Whether the unwind tables say that the function has a stack frame at `address`. */
    bool (*has_frame)(void *context, link_addr address);
    void *context;

    struct watch *watches;
    size_t watch_count;
    struct syscall_watch syscall_watch;
    uint32_t first_id;
    enum breakpoint_use breakpoints;
    bool timed;
    /* Some module may have `stamped` functions, so landings and switches get stamps. */
    bool stamps;
    bool retargets_calls; /* Direct calls get call stubs (planner/calls.h). */
    bool uses_counters;   /* Stubs count in the target, and log nothing (planner/counting.h). */
    bool infers_returns;  /* Returns get no probe where later events tell of them. */
    /* Decode every function. If false, only those that are watched or may switch stacks are
     * decoded, and there are no verdicts. */
    bool whole;
    /* With `whole`, where no function is wanted or watched: decode only those that may need a probe
     * all the same (planner/sparse.h). */
    bool sparse;
    bool fixed_address; /* Not position-independent: pointers have no relocations. */
    /* The program must be able to run on with its probes after the launcher has died. Then nothing
     * shows its signal handlers the original addresses any more. */
    bool outlives_launcher;
    /* Frames cannot be followed, as in Go, so calls have no callers. It is not --counts, which sets
     * `uses_counters`. */
    bool count_only;
    /* The processor may check each return against the call that was made. */
    bool hardware_shadow_stack;
};

/* Applies `each` to every array of an input whose items hold no pointers, which is all but the
 * segments and the fixed ranges. An input is freed by this list, and a kept plan is found by it. */
#define PLANNER_INPUT_ARRAYS(each, input)                                                          \
    each(&(input)->functions);                                                                     \
    each(&(input)->landing_pads);                                                                  \
    each(&(input)->silent_pads);                                                                   \
    each(&(input)->pointers);                                                                      \
    each(&(input)->return_twice);                                                                  \
    each(&(input)->return_argument);                                                               \
    each(&(input)->grow_stack);                                                                    \
    each(&(input)->never_return);                                                                  \
    each(&(input)->handle_bytes);                                                                  \
    each(&(input)->syscall_watch.functions);                                                       \
    each(&(input)->syscall_watch.protectors);                                                      \
    each(&(input)->enter_hook);                                                                    \
    each(&(input)->exit_hook);                                                                     \
    each(&(input)->code_slots)

/* How fully one function is probed, and if not fully, why. */
struct function_verdict {
    enum coverage coverage;
    const char *reason;         /* Static text, for COVERAGE_ENTRY_ONLY and COVERAGE_SKIPPED. */
    bool is_data;               /* The program reads or writes its code. */
    bool stamped, lacks_stamps; /* It was to be stamped, and is, or could not be. */
    bool hooked;                /* Its calls are counted where it reports them to its hooks. */
    bool infers_returns;        /* Its returns have no probe, and need none. */
    bool ends_in_sight; /* No code without probes runs in its place, as after a tail call. */
    /* These two only with `uses_counters`. */
    bool has_unprobed_way_in; /* A probed function can tail-call it with no probe on the way. */
    bool has_inlined_hooks;   /* Its code reports calls of other functions to the hooks. */
};

struct module_plan {
    struct plan *plan;                 /* NULL if there is nothing to patch. */
    struct function_verdict *verdicts; /* One for each function. NULL unless `whole` was set. */
    bool uses_ring_register;           /* Its code needs the register that rings are found by. */
};

/* Whether linkers give such a name to a veneer. */
bool planner_is_veneer(const char *symbol);

/* Adds a function where a watch with CAPTURE_RESULT jumps to code that no function holds,
 * as in a library with neither symbols nor unwind tables. Later functions change their indices. */
void planner_add_watched_bodies(struct planner_input *input);

/* What cannot be probed safely is left out, with a reason. */
struct module_plan planner_run(const struct planner_input *input);

void planner_input_free(struct planner_input *input);
void module_plan_free(struct module_plan *plan);
