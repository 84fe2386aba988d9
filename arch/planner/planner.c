/* A module is planned in four steps:
 *
 * 1. survey.c follows control flow, to learn which bytes are instructions and where control can
 *    arrive. code.h holds the result.
 * 2. sites.c, calls.c and hooks.c say at which instructions an event must be logged.
 * 3. The machine's tactics find room for a jump at each of these sites, and note in layout.h which
 *    bytes they have taken. Entries come first, since a count needs only those.
 * 4. stubs.c emits a stub for each window, and the patch that leads to it.
 *
 * The headers in backend/ declare what a machine's folder supplies for this. */
#include "arch/planner.h"

#include "arch/planner/backend/tactics.h"
#include "arch/planner/calls.h"
#include "arch/planner/counting.h"
#include "arch/planner/hooks.h"
#include "arch/planner/sites.h"
#include "arch/planner/stamps.h"
#include "arch/planner/stores.h"
#include "arch/planner/stubs.h"
#include "arch/planner/survey.h"
#include "arch/planner/syscall_sites.h"
#include "base/memory.h"

static struct part *watched_part(const struct code *code, const struct watch *watch)
{
    struct part *part = code_part_at(code, watch->address);
    return part && part->start == watch->address && part->owner == part ? part : NULL;
}

static bool is_function(const struct part *part)
{
    return part->owner == part && !part->function->fragment;
}

/* Sends the function's own branches to `target` through stubs, which go on past the entry's event.
 * Otherwise each round of a loop back to the entry would count as a call. */
static bool divert_branches_to(struct layout *layout, const struct part *owner, link_addr target)
{
    if (!(*code_facts(layout->code, target) & FACT_BRANCHED))
        return true;
    size_t count;
    const struct branch *branches = layout_branches_to(layout, owner, target, &count);
    for (size_t i = 0; i < count; i++) {
        const struct part *part = code_part_at(layout->code, branches[i].source);
        if (part->group != owner->group || !tactics_divert(layout, part, branches[i].source))
            return false;
    }
    return true;
}

static bool is_fixed(const struct code *code, const struct part *part, link_addr address)
{
    link_addr end = code_instruction(code, part, address).end;
    return code_find(code, address, end, FACT_FIXED) < end;
}

static void probe_entry(struct layout *layout, struct part *owner)
{
    link_addr site = owner->entry_site;
    struct layout_savepoint savepoint = layout_savepoint(layout);
    if (!tactics_place(layout, owner, owner->stack_check_branch ?: site))
        owner->reason = is_fixed(layout->code, owner, site)
                            ? "its first instruction cannot be moved"
                            : "there is no room for a jump at its entry";
    else if (!owner->function->is_go && !(divert_branches_to(layout, owner, owner->start) &&
                                          divert_branches_to(layout, owner, site)))
        owner->reason = "a loop back to its entry cannot be told from a call";
    else
        owner->entered = true;
    if (!owner->entered)
        layout_undo(layout, savepoint);
    layout_keep(layout);
}

static void probe_entries(struct layout *layout)
{
    struct code *code = layout->code;
    array_each(part, &code->parts) {
        if (part->watched || (is_function(part) && sites_wanted(part)))
            part->entry_site = sites_entry(code, part);
        if (part->entry_site)
            *code_facts(code, part->entry_site) |= FACT_PINNED;
    }
    /* Last to first, because a one-byte jump (WAY_PUN) at the end of a function takes its offset
     * from the first byte of the next one, which that function's own probe may change. */
    for (size_t i = code->parts.count; i-- > 0;)
        if (code->parts.items[i].entry_site)
            probe_entry(layout, &code->parts.items[i]);
}

static bool place_departure(struct layout *layout, const struct part *part,
                            const struct instruction *exit)
{
    return !part->undecodable &&
           (exit->form.flow == FLOW_BRANCH ? tactics_divert(layout, part, exit->address)
                                           : tactics_place(layout, part, exit->address));
}

/* Probes the places where control leaves the function or its stack. False if an exit that has
 * something to log is left without a probe. */
static bool probe_departures(struct layout *layout, const struct part *owner)
{
    const struct code *code = layout->code;
    bool all_placed = true;
    for (const struct part *part = owner; part; part = part->next)
        code_each(address, code, part, FACT_MAY_DEPART)
        {
            struct instruction instruction = code_instruction(code, part, address);
            struct departure departure = sites_departure(code, part, &instruction);
            if (departure.kind == DEPARTURE_SWITCH || departure.kind == DEPARTURE_UNWIND)
                tactics_place(layout, part, address);
            else if (departure_logs(departure) && !place_departure(layout, part, &instruction))
                all_placed &= !departure.logs_frame && !departure.logs_result;
            layout_keep(layout);
        }
    return all_placed;
}

/* Probes all of a function but its entry: its exits, its watched system calls and stores, and its
 * landings. If it may have an exit with no probe, its `reason` says why. */
static void probe_body(struct layout *layout, struct part *owner)
{
    const struct code *code = layout->code;
    const char *doubt = sites_doubt(code, owner);
    owner->complete = !doubt;
    counting_probe_end(layout, owner);
    if (!probe_departures(layout, owner) && owner->complete) {
        doubt = "there is no room for a jump at one of its exits";
        owner->complete = false;
        probe_departures(layout, owner); /* Its tail calls now need probes too. */
    }
    syscall_sites_probe(layout, owner);
    if (owner->stores)
        stores_probe(layout, owner);
    if (owner->entered)
        owner->reason =
            code->input->count_only ? "Go moves its stacks, so only calls are counted" : doubt;
    for (const struct part *part = owner; part; part = part->next)
        code_each(address, code, part, FACT_LANDING)
        {
            if (sites_logs_landing(code, address) && code_is_instruction(code, address))
                tactics_place(layout, part, address);
            layout_keep(layout);
        }
}

static void probe_bodies(struct layout *layout)
{
    AUTO_ARRAY part_list pending = {0};
    array_each(part, &layout->code->parts)
        if (part->decoded && part->owner == part)
            array_push(&pending, part);
    while (pending.count) {
        array_each(owner, &pending)
            probe_body(layout, *owner);
        pending.count = 0;
        calls_revise(layout, &pending);
    }
}

/* The function and those that it reaches by direct tail calls, which return its result for it. */
static part_list tail_callees(const struct code *code, struct part *start)
{
    part_list reached = {0};
    array_push(&reached, start);
    for (size_t i = 0; i < reached.count; i++)
        for (const struct part *part = reached.items[i]; part; part = part->next)
            code_each(address, code, part, FACT_MAY_DEPART)
            {
                struct instruction jump = code_instruction(code, part, address);
                if (!flow_is_direct_jump(jump.form.flow) || !code_is_entry(code, jump.target))
                    continue;
                struct part *callee = code_part_at(code, jump.target);
                bool is_new = callee->decoded;
                array_each(known, &reached)
                    is_new &= *known != callee;
                if (is_new)
                    array_push(&reached, callee);
            }
    return reached;
}

static void mark_stamped_exits(const struct code *code)
{
    array_each(part, &code->parts) {
        if (!sites_is_stamped(code, part))
            continue;
        AUTO_ARRAY part_list callees = tail_callees(code, part);
        array_each(callee, &callees)
            (*callee)->stamps_exits = true;
    }
}

static void add_use(struct code *code, struct part *owner, const struct watch *watch,
                    bool at_return)
{
    array_push(&code->watch_uses, (struct watch_use){watch, at_return, owner->first_use});
    owner->first_use = (uint32_t)code->watch_uses.count;
}

/* Marks the watch's function and, if it captures the result, those whose exits must log that. Its
 * uses go before those of the watches that were marked earlier. */
static void mark_watched(struct code *code, const struct watch *watch)
{
    struct part *part = watched_part(code, watch);
    bool fetches = watch->action == WATCH_FETCHES, counts = watch_captures(watch, CAPTURE_CALLS);
    if (!part)
        return;
    part->counted_for_watch |= counts;
    if (!fetches || (watch->fetch.kind != FETCH_NOTHING && !watch_captures(watch, CAPTURE_RESULT)))
        add_use(code, part, watch, false);
    if (!watch_captures(watch, CAPTURE_RESULT))
        return;
    AUTO_ARRAY part_list callees = tail_callees(code, part);
    array_each(callee, &callees) {
        (*callee)->results = true;
        (*callee)->logs_results |= !fetches;
        (*callee)->stores |= watch_captures(watch, CAPTURE_STORES);
        (*callee)->counted_for_watch |= counts;
        if (fetches)
            add_use(code, *callee, watch, true);
    }
}

/* Whether the watch asks for the results of functions that only a pointer leads to, and one of
 * those may give its own. */
static bool has_result_by_pointer(const struct code *code, const struct watch *watch)
{
    struct part *watched = watched_part(code, watch);
    if (!watched || !watch_captures(watch, CAPTURE_RESULT) ||
        !watch_captures(watch, CAPTURE_BY_POINTER | CAPTURE_BY_VARIABLE))
        return false;
    AUTO_ARRAY part_list callees = tail_callees(code, watched);
    array_each(callee, &callees)
        for (const struct part *part = *callee; part; part = part->next)
            code_each(address, code, part, FACT_MAY_DEPART)
            {
                struct form form = code_instruction(code, part, address).form;
                if (form.flow == FLOW_INDIRECT_JUMP &&
                    watch_captures(watch, form.base == REGISTER_PC ? CAPTURE_BY_VARIABLE
                                                                   : CAPTURE_BY_POINTER))
                    return true;
            }
    return false;
}

static void mark_results_by_pointer(struct code *code)
{
    bool results = false, stores = false;
    for (size_t i = 0; i < code->input->watch_count; i++)
        if (has_result_by_pointer(code, &code->input->watches[i])) {
            results = true;
            stores |= watch_captures(&code->input->watches[i], CAPTURE_STORES);
        }
    array_each(part, &code->parts) {
        if (!results || !part->is_pointed_to || !part->decoded || !is_function(part))
            continue;
        AUTO_ARRAY part_list callees = tail_callees(code, part);
        array_each(callee, &callees) {
            (*callee)->results = (*callee)->logs_results = true;
            (*callee)->stores |= stores;
        }
    }
}

/* Whether the watch has all the probes that it needs: one at the entry and, to capture a result,
 * one at every exit that can return it. A counted call can do without its result. */
static bool is_planted(const struct code *code, const struct watch *watch)
{
    struct part *part = watched_part(code, watch);
    if (!part || !part->entered || !watch_captures(watch, CAPTURE_RESULT) ||
        watch_captures(watch, CAPTURE_CALLS))
        return part && part->entered;
    if (!code->input->whole && has_result_by_pointer(code, watch))
        return false;
    AUTO_ARRAY part_list callees = tail_callees(code, part);
    array_each(callee, &callees)
        if (!(*callee)->complete)
            return false;
    return true;
}

static bool has_breakpoint(const struct layout *layout, const struct part *owner)
{
    for (const struct part *part = owner; part; part = part->next)
        for (link_addr at = part->start; (at = layout_next_head(layout, at, part->end)) < part->end;
             at++)
            if (layout_claim(layout, at).way == WAY_BREAKPOINT)
                return true;
    return false;
}

static struct function_verdict verdict_on(const struct layout *layout, const struct part *part)
{
    bool hooked = part->role == ROLE_HOOKED && part->function->wanted;
    if (!is_function(part) || !(hooked || sites_wanted(part)))
        return (struct function_verdict){COVERAGE_OUT_OF_SCOPE, .is_data = part->is_data};
    if (part->reason && !hooked)
        return (struct function_verdict){part->entered ? COVERAGE_ENTRY_ONLY : COVERAGE_SKIPPED,
                                         part->reason, .is_data = part->is_data};
    bool traps =
        layout->code->input->breakpoints != BREAKPOINTS_NEVER && has_breakpoint(layout, part);
    return (struct function_verdict){traps ? COVERAGE_BREAKPOINT : COVERAGE_JUMP, .hooked = hooked,
                                     .infers_returns = part->infers_returns,
                                     .ends_in_sight =
                                         !hooked && part->is_balanced && !part->escapes};
}

struct module_plan planner_run(const struct planner_input *input)
{
    struct code code;
    code_init(&code, input);
    for (size_t i = 0; i < input->watch_count; i++) {
        struct part *part = watched_part(&code, &input->watches[i]);
        if (part)
            part->watched = true;
    }
    survey(&code);
    sites_classify(&code);
    for (size_t i = input->watch_count; i-- > 0;)
        mark_watched(&code, &input->watches[i]);
    mark_results_by_pointer(&code);

    struct layout layout;
    layout_init(&layout, &code);
    hooks_probe(&layout);
    probe_entries(&layout);
    calls_survey(&code);
    probe_bodies(&layout);
    mark_stamped_exits(&code);
    stamps_probe_returns(&layout);
    calls_choose(&layout);
    if (input->uses_counters)
        counting_find_unprobed_ways(&layout);
    struct module_plan result = {0};
    array_each(part, &code.parts)
        result.uses_ring_register |= part->uses_ring_register && !part->undecodable;
    for (size_t i = 0; i < input->watch_count; i++)
        input->watches[i].planted = is_planted(&code, &input->watches[i]);

    result.plan = stubs_build(&layout);
    if (input->whole) {
        result.verdicts = memory_alloc(code.parts.count + 1, sizeof *result.verdicts);
        for (size_t i = 0; i < code.parts.count; i++) {
            const struct part *part = &code.parts.items[i];
            result.verdicts[i] = verdict_on(&layout, part);
            result.verdicts[i].stamped = sites_is_stamped(&code, part);
            result.verdicts[i].lacks_stamps =
                part->function->stamped && !result.verdicts[i].stamped;
            result.verdicts[i].has_unprobed_way_in = part->has_unprobed_way_in;
            result.verdicts[i].has_inlined_hooks = input->uses_counters && part->logs_hooks;
        }
    }
    layout_free(&layout);
    code_free(&code);
    return result;
}

void planner_input_free(struct planner_input *input)
{
    array_free(&input->segments);
    array_free(&input->fixed);
    PLANNER_INPUT_ARRAYS(array_free, input);
}

void module_plan_free(struct module_plan *plan)
{
    plan_free(plan->plan);
    free(plan->verdicts);
    *plan = (struct module_plan){0};
}
