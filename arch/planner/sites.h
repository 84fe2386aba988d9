/* Which instructions are sites, and what each of them logs. */
#pragma once

#include "arch/planner/code.h"

/* How control leaves a function at an instruction. */
enum departure_kind {
    DEPARTURE_NONE,
    DEPARTURE_RETURN,
    DEPARTURE_TO_UNPROBED,
    DEPARTURE_TO_PROBED,
    DEPARTURE_THROUGH_SLOT, /* To a PLT entry. */
    DEPARTURE_INDIRECT,
    DEPARTURE_SWITCH, /* To another stack. */
    DEPARTURE_UNWIND, /* To an older frame. */
};

struct departure {
    enum departure_kind kind;
    link_addr slot;
    bool logs_frame;        /* EVENT_EXIT or EVENT_TAIL. With counters, a jump's note. */
    bool logs_call;         /* EVENT_CALL, and it goes past the callee's entry probe. */
    bool logs_result;       /* EVENT_RESULT, or a fetch */
    bool logs_out, logs_in; /* EVENT_SWITCH_OUT before it, and EVENT_SWITCH_IN after it. */
};

/* Keeps FACT_MAY_DEPART only on the instructions that do leave, and finds the opaque functions. */
void sites_classify(struct code *code);

/* Why the function may have exits that are not known, or NULL. */
const char *sites_doubt(const struct code *code, const struct part *owner);

/* Whether the function has no way to return. */
bool sites_has_no_return(const struct code *code, const struct part *owner);

/* Whether this is a call of a function that has no way to return. */
bool sites_never_returns(const struct code *code, const struct instruction *call);

/* Where a call of the function is counted, or 0 with the owner's reason set. */
link_addr sites_entry(const struct code *code, struct part *owner);

/* Given what is known so far of which functions are entered and complete. */
struct departure sites_departure(const struct code *code, const struct part *part,
                                 const struct instruction *instruction);

/* Whether a direct branch to `target` loops back to its function's entry, and is no new call. */
bool sites_is_loop(const struct part *owner, link_addr target);

/* Whether the function should have probes at its entry and exits. */
static inline bool sites_wanted(const struct part *owner)
{
    return (owner->function->wanted || owner->counted_for_watch) && owner->role == ROLE_ORDINARY;
}

/* Whether the function's calls are counted, rather than only watched. */
static inline bool sites_counted(const struct part *owner)
{
    return owner->entered && sites_wanted(owner);
}

static inline bool sites_is_stamped(const struct code *code, const struct part *owner)
{
    return owner->function->stamped && sites_counted(owner) && !code->input->count_only &&
           code->input->first_id + code->parts.count <= STAMPED_MAX_ID;
}

/* Whether something other than the count needs the events of the function's entry and exits. */
static inline bool sites_keeps_probes(const struct part *owner)
{
    return owner->function->keeps_probes || owner->watched || owner->results;
}

/* Whether an EVENT_LAND is logged before the instruction at `address`. */
static inline bool sites_logs_landing(const struct code *code, link_addr address)
{
    return *code_facts(code, address) & FACT_LANDING && !code->input->count_only &&
           !code->input->uses_counters;
}

/* Whether a call stub can count a call of the function in place of its entry probe. */
bool sites_can_skip_entry(const struct code *code, const struct part *callee);

static inline bool departure_logs(struct departure departure)
{
    return departure.logs_frame || departure.logs_result || departure.logs_call;
}
