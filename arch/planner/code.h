/* A module's code while it is planned: what has been learnt of each byte and each function. */
#pragma once

#include <stdatomic.h>

#include "arch/planner.h"
#include "arch/planner/backend/decode.h"

/* What is known of a byte. An instruction is "proven" if control flow was followed to it. One with
 * FACT_START but not FACT_CODE is only a guess, and is never patched. */
enum fact {
    FACT_START = 1,  /* An instruction starts here. */
    FACT_CODE = 2,   /* Control flow was followed to the instruction that holds it. */
    FACT_PINNED = 4, /* Control arrives in a way that cannot be redirected, other than by return. */
    FACT_BRANCHED = 8,    /* A direct branch of the same function leads here. */
    FACT_FIXED = 16,      /* It must not change. */
    FACT_MAY_DEPART = 32, /* The instruction may leave the function or its stack. */
    FACT_PADDING = 64,    /* It never runs. */
    FACT_LANDING = 128,   /* An exception or a longjmp may resume here. */
};

/* Times a byte, a word that has it in each of its bytes. Facts are handled eight at a time. */
#define EACH_BYTE UINT64_C(0x0101010101010101)

/* What a function is to -finstrument-functions. Only an ordinary one has entry and exit probes. */
enum role {
    ROLE_ORDINARY,
    ROLE_HOOKED,    /* It reports its calls to the hooks. */
    ROLE_UNCOUNTED, /* It reports them under another function's address. */
    ROLE_HOOK,
    ROLE_SERVES_HOOK,
};

/* A function, or a piece split off one. The pieces of a function are a list, and its own part, the
 * owner, speaks for all of them. */
struct part {
    link_addr start, end;
    link_addr limit; /* What lies between `end` and here belongs to no function. */
    const uint8_t *bytes;
    const struct code_segment *segment;
    struct part *owner, *next;
    const struct code_function *function;
    uint8_t group; /* The index of the one that holds its stubs. */

    bool is_padding;     /* Under a label of its own. It is planned with the part before it. */
    bool is_selected;    /* In a sparse module: it is to be decoded. */
    bool decoded;        /* The survey has walked it. */
    bool undecodable;    /* Control reaches something that is no known instruction. */
    bool holds_data;     /* Some bytes that control does not reach are no instructions. */
    bool jumps_indirect; /* In an owner: any part does. */
    bool falls_through;  /* Control can run on past its end. */
    bool unproven;       /* It has code that control flow was not followed to. */
    bool hidden_exit;    /* Something points into bytes of it that are not proven to be code. */
    bool loads_call_constant; /* One that marks a call of the syscall_watch. */
    bool is_data;             /* The program reads or writes its code. */
    bool has_deep_data;       /* It uses the stack below the red zone. */
    bool uses_ring_register;

    /* Only in an owner. */
    bool has_labels;         /* The address of one of its instructions is taken. */
    bool has_table;          /* It jumps through a jump table. */
    bool loops_indirectly;   /* A jump table leads to its entry. */
    bool opaque;             /* Control may arrive at any of its instructions. */
    bool has_stackless_exit; /* One of its exits leaves no free stack for a probe. */
    bool results;            /* A watch needs its result, and so probes on its exits. */
    bool logs_results;       /* They log EVENT_RESULT. */
    bool stamps_exits;       /* It is stamped, or a stamped function reaches it by tail calls. */
    bool counted_for_watch;  /* A watch with CAPTURE_CALLS needs its calls counted. */
    bool stores;             /* Its stores log EVENT_VALUE. */
    bool watched;
    bool entered;       /* Its entry is probed. */
    bool complete;      /* And so are all its exits. */
    bool is_shared;     /* Other functions call or jump into its middle. */
    bool is_pointed_to; /* An instruction, a word of data or an export holds its address. */
    bool never_returns;
    bool switches_stacks;
    bool signs_return;        /* Its first instruction does, before the entry site. */
    bool calls_without_frame; /* Its callees have its own stack pointer. */
    bool is_balanced; /* It leaves with the stack pointer and return address that it came with. */
    bool escapes;     /* Code without probes may run in its place, or it may return unseen. */
    bool infers_returns;
    bool ends_kept_call;  /* A function with `keeps_probes` reaches it by tail calls. */
    bool spares_red_zone; /* It or a caller uses the red zone, so its call stubs are not lean. */
    bool logs_hooks;      /* All its calls of the hooks are probed. */
    bool has_unprobed_way_in; /* See counting_find_unprobed_ways. */
    enum role role;
    uint32_t first_use;   /* The index of its first in `watch_uses`, plus one. 0 if it has none. */
    link_addr entry_site; /* Where its calls are counted: see sites_entry. */
    /* In Go, the branch of the stack check that begins at the entry site, or 0. The call is counted
     * when it is not taken, since the function starts again after the stack has grown. */
    link_addr stack_check_branch;
    link_addr own_hook_call; /* Where it reports its own entry, or 0. */
    const char *reason;      /* Why it is not complete. */
};

typedef ARRAY(struct part *) part_list;

/* How an instruction mentions another address. */
enum reference_kind {
    REFERENCE_JUMP,
    REFERENCE_CALL,
    REFERENCE_ADDRESS,  /* It computes the address: OPERATION_ADDRESS. */
    REFERENCE_CONSTANT, /* A number that may be an address. */
    REFERENCE_TABLE,    /* Of addresses, which a jump indexes. */
    REFERENCE_FUNCTION, /* The address of one, taken by an instruction. */
    REFERENCE_ACCESS,   /* It reads or writes there. */
    REFERENCE_GUESS,    /* From bytes that may not be code. */
};

struct reference {
    link_addr target;
    uint32_t part; /* The index of the one that holds the instruction. */
    uint8_t kind;  /* enum reference_kind */
};

typedef ARRAY(struct reference) reference_array;

/* An instruction before which no stub may use the stack. */
struct stackless {
    link_addr address;
};

/* A direct call, or any jump out of a function. */
struct direct_call {
    link_addr address;
    uint32_t caller, callee; /* Parts. NO_INDEX if no function is known to start at the target. */
    bool is_tail;
    bool never_returns;
    bool in_cleanup; /* Only a landing leads to it. */
};

/* A watch that logs in a function: at its entry, or with a fetch at its returns. */
struct watch_use {
    const struct watch *watch;
    bool at_return;
    uint32_t next; /* That function's, as `first_use`. */
};

/* The code that one group of stubs serves. */
struct code_group {
    link_addr start, end;
    uint64_t stub_bytes; /* An estimate, for this group and those before it. */
};

struct code {
    const struct planner_input *input;
    ARRAY(struct part) parts;        /* One for each function of the input. */
    link_addr low, high;             /* The range of all parts. */
    link_addr reach_low, reach_high; /* What displaced instructions may refer to. */
    uint8_t *facts;                  /* enum fact, for each byte of that range. */
    atomic_uchar *called; /* A bit for each byte: a function that starts here is called directly. */
    uint8_t *entries;     /* A bit for each byte: a function starts here. */
    atomic_uint *loop_blocks; /* Owned by loops.c. */
    uint32_t *part_index; /* For each so many bytes of the range, how many parts start before. */
    uint64_t size;        /* Of what is to be decoded. */
    ARRAY(struct code_group) groups; /* Owned by reach.c. */
    ARRAY(struct watch_use) watch_uses;
    ARRAY(struct stamped_return) stamped_returns; /* By address. Owned by stamps.c. */
    ARRAY(struct stackless) stackless;            /* By address. */
    ARRAY(struct direct_call) calls;              /* Owned by calls.c. */
    bool retargets_calls;       /* Likewise. Call stubs are asked for, and pay in this module. */
    struct instruction *recent; /* What code_instruction has decoded, by address. */
    struct decoder *decoder;    /* For the planning thread. */
};

void code_init(struct code *code, const struct planner_input *input);
void code_free(struct code *code);

/* The part whose range, up to its limit, holds `address`, or NULL. */
struct part *code_part_at(const struct code *code, link_addr address);

/* The bytes from `address` to the end of their segment, or NULL. */
const uint8_t *code_bytes_at(const struct code *code, link_addr address, size_t *size);

/* Notes that the function at `entry` is called directly. Any thread may call this. */
void code_note_called(const struct code *code, link_addr entry);

/* Without symbols, a split-off part shows by a jump to where no call could go, in one direction or
 * the other. If this jump is one, makes the part a piece of its function and returns true. */
bool code_join_by_jump(struct code *code, struct part *from, struct part *to, link_addr target);

/* The instruction at `address`, which is known to be one. */
struct instruction code_instruction(const struct code *code, const struct part *part,
                                    link_addr address);

/* The proven instruction that ends at `address`. */
bool code_instruction_before(const struct code *code, const struct part *part, link_addr address,
                             struct instruction *out);

/* Whether there are only nops and breakpoints in this range. */
bool code_is_filler(const struct code *code, link_addr start, link_addr end);

/* The first address from `from` with any of these facts, or `to`. */
link_addr code_find(const struct code *code, link_addr from, link_addr to, uint8_t facts);

/* The part's first proven instruction from `from` on that is not known to be plain (decode_skim).
 * False if there is none. */
bool code_next_notable(const struct code *code, const struct part *part, link_addr from,
                       struct instruction *out);

/* The instruction at `address`, in any segment. False if there is none. */
bool code_decode_anywhere(const struct code *code, struct decoder *decoder, link_addr address,
                          struct instruction *out);

/* The slot that the PLT entry at `address` jumps through, or 0 if no PLT entry is there. */
link_addr code_linkage_slot(const struct code *code, struct decoder *decoder, link_addr address);

/* What one of the input's `code_slots` at `place` leads to, or 0. */
link_addr code_slot_target(const struct code *code, link_addr place);

/* Whether the call or jump goes to one of these functions, or through one of these slots. */
bool code_calls_one_of(const struct code *code, struct decoder *decoder,
                       const struct instruction *call, const address_array *known);

/* The address after any OPERATION_END_BRANCH at `address`, which has to stay where it is. */
link_addr code_skip_end_branch(const struct code *code, struct decoder *decoder, link_addr address);

/* Whether a stub can refer to `address` wherever it is placed. */
static inline bool code_reaches(const struct code *code, link_addr address)
{
    return address >= code->reach_low && address <= code->reach_high;
}

static inline bool code_holds(const struct code *code, link_addr address)
{
    return address >= code->low && address < code->high;
}

/* Valid up to and including `high`. */
static inline uint8_t *code_facts(const struct code *code, link_addr address)
{
    return &code->facts[address - code->low];
}

static inline bool code_is_instruction(const struct code *code, link_addr address)
{
    return (*code_facts(code, address) & (FACT_START | FACT_CODE)) == (FACT_START | FACT_CODE);
}

static inline bool code_is_entry(const struct code *code, link_addr address)
{
    uint64_t offset = address - code->low;
    return code_holds(code, address) && code->entries[offset / 8] >> offset % 8 & 1;
}

static inline uint32_t code_index_of(const struct code *code, const struct part *part)
{
    return (uint32_t)(part - code->parts.items);
}

static inline bool part_holds(const struct part *part, link_addr address)
{
    return address >= part->start && address < part->end;
}

static inline bool part_decode(const struct part *part, struct decoder *decoder, link_addr address,
                               struct instruction *out)
{
    return decode_in_segment(decoder, part->segment, part->limit - address, address, out);
}

/* The same, but the target of a call or a jump is where it ends up, past any veneer. */
bool code_decode(const struct code *code, const struct part *part, struct decoder *decoder,
                 link_addr address, struct instruction *out);

/* Whether `address` is in any part of the function that `part` belongs to. */
bool code_in_function(const struct code *code, const struct part *part, link_addr address);

/* Loops with `address` at each byte of the part that has any of the facts. */
#define code_each(address, code, part, facts)                                                      \
    for (link_addr address = (part)->start;                                                        \
         (address = code_find(code, address, (part)->end, facts)) < (part)->end; address++)
