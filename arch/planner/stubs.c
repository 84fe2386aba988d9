#include "arch/planner/stubs.h"

#include <sys/param.h>

#include "arch/planner/backend/assembler.h"
#include "arch/planner/backend/flags.h"
#include "arch/planner/backend/linkage.h"
#include "arch/planner/backend/patches.h"
#include "arch/planner/counting.h"
#include "arch/planner/hook_depth.h"
#include "arch/planner/hooks.h"
#include "arch/planner/loops.h"
#include "arch/planner/reach.h"
#include "arch/planner/sites.h"
#include "arch/planner/stores.h"
#include "arch/planner/syscall_sites.h"
#include "base/memory.h"

/* A call stub runs its own copy of the callee's first window, up to this size, to save a jump. */
#define MAX_COPIED_WINDOW 24

struct builder {
    const struct layout *layout;
    const struct code *code;
    struct plan *plan;
    struct assembler assembler;
    const struct part *part; /* The one whose code is being emitted. */
    /* Just after the events of each entry. A loop back to it goes there, being no call. */
    ARRAY(struct label) loop_labels;
    struct label moved_loop; /* The start of the latest loop that is wholly in this window. */
    ARRAY(struct label) unresolved; /* Displacements that resolve_labels must aim at a stub. */
    size_t next_call;               /* The first of the direct calls that has no stub yet. */
};

static uint32_t id_of(const struct builder *builder)
{
    return builder->code->input->first_id + code_index_of(builder->code, builder->part->owner);
}

static void log_event(struct builder *builder, link_addr address, enum event_kind kind, uint32_t id,
                      const struct payload *payload, bool stamps)
{
    builder->assembler.stamps = stamps;
    assembler_log(&builder->assembler, address, kind, id, payload);
    builder->assembler.stamps = false;
}

/* Frames end or move at a landing or a switch, and any of them may be stamped. */
static void log_stack_change(struct builder *builder, link_addr address, enum event_kind kind,
                             uint32_t id)
{
    log_event(builder, address, kind, id, NULL, builder->code->input->stamps);
}

static void log_stamped_return(struct builder *builder, link_addr address)
{
    const struct code *code = builder->code;
    size_t count = array_count_up_to(&code->stamped_returns, address, address);
    if (!count || code->stamped_returns.items[count - 1].address != address)
        return;
    log_stack_change(builder, address, EVENT_LAND, LAND_AFTER_CALL);
    array_push(&builder->plan->stamped_returns, (struct stamped_return){address});
}

static void log_entry(struct builder *builder, link_addr address)
{
    const struct code *code = builder->code;
    if (code->input->uses_counters)
        counting_entry(&builder->assembler, code, address, builder->part->owner);
    else
        log_event(builder, address, code->input->count_only ? EVENT_COUNT : EVENT_ENTER,
                  id_of(builder), NULL, sites_is_stamped(code, builder->part->owner));
}

/* `depth` is how far below the stack pointer of the hook's caller the event's is. */
static void log_hook(struct builder *builder, link_addr original, const struct instruction *call,
                     uint32_t depth)
{
    enum event_kind kind;
    uint32_t id;
    if (!hooks_event_at(builder->code, builder->part, call, &kind, &id))
        return;
    if (builder->code->input->uses_counters)
        counting_hook(&builder->assembler, original, kind, id);
    else
        assembler_log(&builder->assembler, original, kind, id + depth, NULL);
}

static void log_watch(struct assembler *assembler, link_addr address, const struct watch *watch)
{
    uint32_t skip =
        watch_has_filter(watch) ? assembler_branch_unless(assembler, address, &watch->filter) : 0;
    for (unsigned position = 1; position <= WATCH_MAX_ARGUMENTS; position++)
        if (watch->captures & watch_capture_argument(position))
            stores_log_argument(assembler, address, position);
    if (watch->action == WATCH_FETCHES)
        assembler_fetch(assembler, address, watch->value_id, &watch->fetch);
    else
        assembler_log(assembler, address, watch_entry_event(watch), watch->id, NULL);
    if (skip)
        assembler_aim_at_stub(assembler, skip, assembler_here(assembler));
}

static void log_watches(struct builder *builder, link_addr address, bool at_return)
{
    for (uint32_t next = builder->part->owner->first_use; next;) {
        const struct watch_use *use = &builder->code->watch_uses.items[next - 1];
        if (use->at_return == at_return && use->watch->planted)
            log_watch(&builder->assembler, address, use->watch);
        next = use->next;
    }
}

/* Logs what happens when control gets to the head of a window: a return from a stamped call, a
 * landing, or the function's entry. */
static void log_head(struct builder *builder, link_addr address)
{
    const struct part *owner = builder->part->owner;
    log_stamped_return(builder, address);
    if (sites_logs_landing(builder->code, address))
        log_stack_change(builder, address, EVENT_LAND,
                         owner->infers_returns
                             ? LAND_FOR_GOOD
                             : hook_depth_at(builder->code, builder->part, address));
    if (!owner->entered || address != owner->entry_site)
        return;
    if (sites_counted(owner) && !owner->stack_check_branch)
        log_entry(builder, address);
    if (!owner->stack_check_branch)
        log_watches(builder, address, false);
    array_push(&builder->loop_labels, (struct label){address, assembler_here(&builder->assembler)});
}

static enum result_id result_id_at(const struct code *code, const struct instruction *exit)
{
    if (exit->form.flow == FLOW_RETURN)
        return RESULT_RETURNED;
    return code_calls_one_of(code, code->decoder, exit, &code->input->return_argument)
               ? RESULT_IS_ARGUMENT
               : RESULT_JUMPED;
}

static void log_departure(struct builder *builder, const struct instruction *instruction,
                          struct departure departure)
{
    struct assembler *assembler = &builder->assembler;
    link_addr address = instruction->address;
    log_hook(builder, address, instruction, EVENT_STACK_BIAS);
    if (departure.logs_result && departure.kind == DEPARTURE_RETURN)
        log_watches(builder, address, true);
    if (departure.logs_result && builder->part->owner->logs_results)
        assembler_log(assembler, address, EVENT_RESULT, result_id_at(builder->code, instruction),
                      NULL);
    if (!departure.logs_frame)
        return;
    if (builder->code->input->uses_counters) {
        counting_jump(assembler, instruction, departure);
        return;
    }
    bool stamps = builder->part->owner->stamps_exits;
    if (departure.kind == DEPARTURE_RETURN || departure.kind == DEPARTURE_TO_UNPROBED) {
        bool is_jump = stamps && departure.kind != DEPARTURE_RETURN;
        log_event(builder, address, EVENT_EXIT, is_jump ? EXIT_BY_JUMP : id_of(builder), NULL,
                  stamps);
        return;
    }
    struct payload payload = departure.kind == DEPARTURE_INDIRECT ? payload_of_operand(instruction)
                             : departure.kind == DEPARTURE_THROUGH_SLOT
                                 ? payload_of_slot(departure.slot)
                                 : payload_of_probed();
    log_event(builder, address, EVENT_TAIL, id_of(builder), &payload, stamps);
}

/* Whether `address` is displaced and is no head, so that only a stub can run it. */
static bool is_inside_window(const struct builder *builder, link_addr address)
{
    if (!code_holds(builder->code, address))
        return false;
    struct claim claim = layout_claim(builder->layout, address);
    return claim.moved && !claim.way;
}

static void branch_to_moved_loop(struct builder *builder, link_addr from, int condition)
{
    struct assembler *assembler = &builder->assembler;
    uint32_t start = builder->moved_loop.offset;
    if (!assembler_branch_back(assembler, from, condition, start))
        assembler_aim_at_stub(assembler,
                              assembler_branch(assembler, from, POINT_DISPLACED, condition), start);
}

/* Emits a jump or branch to `target`: to its copy in a stub if it is displaced or is a loop back to
 * the entry, and otherwise to the module. `from` is the original instruction, or 0 for a jump that
 * the stub adds. An added jump, or one to the module, stands for the state at its target.
 * Any other stands for the state before `from`. */
static void branch_to(struct builder *builder, link_addr from, int condition, link_addr target)
{
    const struct part *owner = builder->part->owner;
    bool is_loop = from && sites_is_loop(owner, target);
    if (is_loop)
        target = owner->entry_site;
    if (from && builder->moved_loop.offset && target == builder->moved_loop.address) {
        branch_to_moved_loop(builder, from, condition);
        return;
    }
    bool to_stub = is_loop || is_inside_window(builder, target) ||
                   (code_holds(builder->code, target) &&
                    layout_claim(builder->layout, target).way == WAY_BYPASS);
    bool jumps_to_module = condition == ALWAYS && !to_stub;
    uint32_t displacement =
        assembler_branch(&builder->assembler, from && !jumps_to_module ? from : target,
                         jumps_to_module ? POINT_EQUIVALENT : POINT_DISPLACED, condition);
    if (to_stub)
        array_push(&builder->unresolved, (struct label){target, displacement});
    else
        assembler_aim_at_module(&builder->assembler, displacement, target);
}

/* After a window's last instruction, which does not jump. */
static void run_on_to(struct builder *builder, link_addr address)
{
    counting_run_on(&builder->assembler, builder->code, builder->part, address);
    branch_to(builder, 0, ALWAYS, address);
}

/* A lean stub pushes one register where others step over the red zone. A jump leaves the whole red
 * zone to its target, which may be a split-off part of the same function, and the planner cannot
 * see every pointer into it. So only the stub of a real call can be lean. */
static bool can_be_lean(const struct builder *builder, bool is_tail)
{
    return !is_tail && !builder->part->owner->spares_red_zone;
}

static void log_call_event(struct builder *builder, link_addr original, enum call_kind kind,
                           uint32_t number)
{
    struct assembler *assembler = &builder->assembler;
    assembler->lean = can_be_lean(builder, kind == CALL_TAIL);
    assembler_log(assembler, original, EVENT_CALL, call_id(kind, number, assembler->lean), NULL);
    assembler->lean = false;
}

/* A call stub goes past the callee's first instruction, so it must do what that does. */
static void sign_return_for(struct builder *builder, const struct part *callee)
{
    if (!callee->signs_return)
        return;
    struct instruction first = code_instruction(builder->code, callee, callee->start);
    assembler_relocate(&builder->assembler, &first);
}

/* The call instruction has run, so its stub stands for the state at the callee's entry. That of a
 * tail call stands for the state before the jump. */
static void log_call(struct builder *builder, const struct instruction *call,
                     const struct part *callee)
{
    const struct code *code = builder->code;
    const struct part *owner = builder->part->owner;
    struct call_site site = {call->end, code_index_of(code, owner), code_index_of(code, callee),
                             .is_tail = call->form.flow != FLOW_CALL};
    uint32_t first_id = code->input->first_id;
    uint32_t site_id = first_id + (uint32_t)(code->parts.count + builder->plan->calls.count);
    array_push(&builder->plan->calls, site);
    if (code->input->uses_counters) {
        builder->assembler.lean = can_be_lean(builder, site.is_tail);
        counting_call(&builder->assembler, code, site.is_tail ? call->address : callee->entry_site,
                      callee);
        builder->assembler.lean = false;
    } else if (site.is_tail)
        log_call_event(builder, call->address, CALL_TAIL, first_id + site.callee);
    else
        log_call_event(builder, callee->entry_site, CALL_DIRECT, site_id);
}

/* The end of the window at the callee's entry, if a call stub can run its own copy of it: it must
 * be short, and log nothing but the entry. Otherwise 0. */
static link_addr end_of_copyable_entry(const struct builder *builder, const struct part *callee)
{
    const struct code *code = builder->code;
    link_addr at = callee->entry_site;
    do {
        if (!code_is_instruction(code, at))
            continue;
        struct instruction instruction = code_instruction(code, callee, at);
        bool is_copyable = instruction.form.flow == FLOW_NEXT ||
                           (instruction.form.flow == FLOW_RETURN &&
                            (callee->infers_returns || code->input->uses_counters)) ||
                           (flow_is_direct_jump(instruction.form.flow) &&
                            !(*code_facts(code, at) & FACT_MAY_DEPART));
        if (!is_copyable || loops_moved_from(builder->layout, at) ||
            instruction.end - callee->entry_site > MAX_COPIED_WINDOW)
            return 0;
    } while (is_inside_window(builder, ++at));
    return at;
}

static void emit_instruction(struct builder *builder, const struct instruction *instruction);

/* Goes on in the callee as its entry's stub does after the event. */
// NOLINTNEXTLINE(misc-no-recursion): what is copied holds no further call.
static void emit_past_entry(struct builder *builder, const struct part *callee)
{
    const struct part *caller = builder->part;
    struct label moved_loop = builder->moved_loop;
    builder->part = callee;
    builder->moved_loop = (struct label){0};
    link_addr end = end_of_copyable_entry(builder, callee);
    bool runs_on = false;
    for (link_addr at = callee->entry_site; at < end; at++) {
        if (!code_is_instruction(builder->code, at))
            continue;
        struct instruction instruction = code_instruction(builder->code, callee, at);
        emit_instruction(builder, &instruction);
        runs_on = flow_runs_on(instruction.form.flow);
    }
    /* With no copy, it goes where a loop back to the entry would: just past the entry's events. */
    if (!end)
        branch_to(builder, callee->entry_site, ALWAYS, callee->entry_site);
    else if (runs_on)
        run_on_to(builder, end);
    builder->part = caller;
    builder->moved_loop = moved_loop;
}

/* What a direct jump or branch does when it is taken. */
// NOLINTNEXTLINE(misc-no-recursion)
static void emit_taken_path(struct builder *builder, const struct instruction *branch,
                            struct departure departure)
{
    log_departure(builder, branch, departure);
    if (departure.logs_call) {
        const struct part *callee = code_part_at(builder->code, branch->target);
        log_call(builder, branch, callee);
        sign_return_for(builder, callee);
        emit_past_entry(builder, callee);
    } else {
        branch_to(builder, branch->address, ALWAYS, branch->target);
    }
}

/* Emits the copy of a displaced instruction, with its events. */
// NOLINTNEXTLINE(misc-no-recursion)
static void emit_instruction(struct builder *builder, const struct instruction *instruction)
{
    struct assembler *assembler = &builder->assembler;
    struct departure departure = sites_departure(builder->code, builder->part, instruction);
    if (departure.kind == DEPARTURE_SWITCH) {
        /* One that pops a context has the return address in that, as swapcontext does. */
        bool pops_return = builder->part->owner->function->pops_return || !departure.logs_out;
        uint32_t id = pops_return ? SWITCH_POPS_RETURN : 0;
        if (departure.logs_out)
            log_stack_change(builder, instruction->address, EVENT_SWITCH_OUT, id);
        assembler_relocate(assembler, instruction);
        if (departure.logs_in)
            log_stack_change(builder, instruction->end, EVENT_SWITCH_IN, id);
    } else if (departure.kind == DEPARTURE_UNWIND) {
        assembler_relocate(assembler, instruction);
        log_stack_change(builder, instruction->end, EVENT_LAND, LAND_DEPTH_UNKNOWN);
    } else if (instruction->form.flow == FLOW_JUMP) {
        emit_taken_path(builder, instruction, departure);
    } else if (instruction->form.flow != FLOW_BRANCH) {
        log_departure(builder, instruction, departure);
        if (builder->part->owner->stores)
            stores_log(assembler, instruction);
        assembler_relocate(assembler, instruction);
        syscall_sites_log(assembler, builder->code, builder->part, instruction);
    } else if (!departure_logs(departure) && !builder->part->owner->logs_hooks) {
        branch_to(builder, instruction->address, assembler_condition_of(instruction),
                  instruction->target);
    } else {
        /* The branch logs only when it is taken, so the opposite one skips that. */
        uint32_t skip = assembler_branch(assembler, instruction->address, POINT_DISPLACED,
                                         assembler_opposite(assembler_condition_of(instruction)));
        emit_taken_path(builder, instruction, departure);
        assembler_aim_at_stub(assembler, skip, assembler_here(assembler));
    }
}

static void emit_window(struct builder *builder, link_addr head)
{
    bool runs_on = false;
    link_addr at = head;
    do {
        if (!code_is_instruction(builder->code, at)) {
            at++;
            continue;
        }
        struct instruction instruction = code_instruction(builder->code, builder->part, at);
        if (at == head)
            log_head(builder, at);
        else
            array_push(&builder->plan->labels,
                       (struct label){at, assembler_here(&builder->assembler)});
        if (loops_moved_from(builder->layout, at)) {
            assembler_align_like(&builder->assembler, at);
            builder->moved_loop = (struct label){at, assembler_here(&builder->assembler)};
        }
        emit_instruction(builder, &instruction);
        if (at == builder->part->stack_check_branch)
            log_watches(builder, at, false);
        if (at == builder->part->stack_check_branch && sites_counted(builder->part))
            log_entry(builder, at);
        runs_on = flow_runs_on(instruction.form.flow) && !flow_is_call(instruction.form.flow);
        at = instruction.end;
    } while (is_inside_window(builder, at));
    builder->moved_loop = (struct label){0};
    if (runs_on)
        run_on_to(builder, at);
}

/* The call has been made, so the stub stands for the state at the hook's first instruction. If that
 * is a PLT entry, the compiler cannot have kept anything in scratch registers, and the stub takes
 * the entry's jump itself. */
static void emit_hook_call(struct builder *builder, const struct instruction *call)
{
    struct assembler *assembler = &builder->assembler;
    struct instruction jump;
    assembler->in_call =
        linkage_jump_at(builder->code, builder->code->decoder, call->target, &jump);
    assembler->is_equivalent = false;
    log_hook(builder, call->target, call,
             CALL_STACK_BYTES + (assembler->in_call ? 0 : EVENT_STACK_BIAS));
    if (assembler->in_call)
        assembler_relocate(assembler, &jump);
    else
        branch_to(builder, 0, ALWAYS, call->target);
    assembler->in_call = false;
}

static void add_patch(struct builder *builder, struct patch patch)
{
    struct plan *plan = builder->plan;
    size_t size;
    const uint8_t *original = code_bytes_at(builder->code, patch.address, &size);
    memcpy(patch.original, original, MIN(size, patch.size));
    array_push(&plan->patches, patch);
    plan->phase_count = MAX(plan->phase_count, patch.phase + 1U);
    plan->has_breakpoints |= patch.kind == PATCH_BREAKPOINT;
}

static void add_patches(struct builder *builder, const struct instruction *head, uint32_t stub)
{
    struct patch patches[MAX_PATCHES_PER_WINDOW];
    bool stays_call = hooks_is_retargeted(builder->layout, builder->part, head);
    size_t count = patches_for_window(builder->layout, head, stays_call, stub, patches);
    for (size_t i = 0; i < count; i++)
        add_patch(builder, patches[i]);
}

static void emit_stub(struct builder *builder, link_addr address)
{
    enum way way = layout_claim(builder->layout, address).way;
    struct instruction head = code_instruction(builder->code, builder->part, address);
    builder->assembler.small_stack = builder->part->function->is_go;
    uint32_t stub = assembler_begin(&builder->assembler);
    if (way == WAY_BYPASS) {
        builder->assembler.is_equivalent = false;
        array_push(&builder->plan->labels, (struct label){address, stub});
    } else {
        add_patches(builder, &head, stub);
    }
    if (way == WAY_BRANCH || way == WAY_SHORT_BRANCH)
        emit_taken_path(builder, &head, sites_departure(builder->code, builder->part, &head));
    else if (hooks_is_retargeted(builder->layout, builder->part, &head))
        emit_hook_call(builder, &head);
    else
        emit_window(builder, address);
    assembler_end(&builder->assembler);
}

static void emit_call_stub(struct builder *builder, const struct direct_call *direct)
{
    const struct code *code = builder->code;
    struct instruction call = code_instruction(code, builder->part, direct->address);
    const struct part *callee =
        direct->callee == NO_INDEX ? NULL : &code->parts.items[direct->callee];
    add_patch(builder, patches_for_call(call.address, assembler_begin(&builder->assembler)));
    if (callee && sites_counted(callee)) {
        sign_return_for(builder, callee);
        log_call(builder, &call, callee);
        emit_past_entry(builder, callee);
    } else {
        builder->assembler.is_equivalent = false;
        log_call_event(builder, call.target, CALL_FINAL, 0);
        branch_to(builder, 0, ALWAYS, call.target);
    }
    assembler_end(&builder->assembler);
}

/* In order of address, so that the patches are, and that a function's stubs share pages. */
static void emit_stubs_of(struct builder *builder, const struct part *part)
{
    const struct direct_call *calls = builder->code->calls.items;
    builder->part = part;
    builder->assembler.calls_without_frame = part->owner->calls_without_frame;
    for (link_addr at = part->start; at < part->end; at++) {
        at = layout_next_head(builder->layout, at, part->end);
        for (; builder->next_call < builder->code->calls.count &&
               calls[builder->next_call].address < at;
             builder->next_call++)
            emit_call_stub(builder, &calls[builder->next_call]);
        if (at < part->end)
            emit_stub(builder, at);
    }
}

/* A group that turns out to have no stubs is dropped. */
static void emit_group(struct builder *builder, size_t index)
{
    struct plan *plan = builder->plan;
    size_t points = plan->points.count;
    struct stub_group group = reach_stub_group(builder->code, index);
    group.offset = assembler_here(&builder->assembler);
    array_push(&plan->groups, group);
    assembler_emit_runtime(&builder->assembler);
    array_each(part, &builder->code->parts)
        if (part->decoded && part->group == index)
            emit_stubs_of(builder, part);
    array_last(&plan->groups)->size = assembler_here(&builder->assembler) - group.offset;
    if (plan->points.count == points) {
        plan->groups.count--;
        plan->stubs.count = group.offset;
    }
}

/* A target with no label of its own is an entry that something loops back to. */
static void resolve_labels(struct builder *builder)
{
    array_each(use, &builder->unresolved) {
        uint32_t offset = plan_displaced_to(builder->plan, use->address);
        if (offset == NO_INDEX) {
            size_t count = array_count_up_to(&builder->loop_labels, address, use->address);
            offset = builder->loop_labels.items[count - 1].offset;
        }
        assembler_aim_at_stub(&builder->assembler, use->offset, offset);
    }
}

/* All but the islands are in order already, and those are near their place. */
static void sort_patches(struct plan *plan)
{
    for (size_t i = 1; i < plan->patches.count; i++) {
        struct patch patch = plan->patches.items[i];
        size_t place = i;
        for (; place && plan->patches.items[place - 1].address > patch.address; place--)
            plan->patches.items[place] = plan->patches.items[place - 1];
        plan->patches.items[place] = patch;
    }
}

static int compare_islands(const void *a, const void *b)
{
    return COMPARE(((const struct island *)a)->head, ((const struct island *)b)->head);
}

struct plan *stubs_build(struct layout *layout)
{
    const struct code *code = layout->code;
    struct plan *plan = NEW(struct plan);
    struct builder builder = {.layout = layout,
                              .code = code,
                              .plan = plan,
                              .assembler = {.plan = plan, .timed = code->input->timed}};
    builder.assembler.flags_are_read_after_calls =
        code->input->uses_counters && flags_are_read_after_calls(code);
    plan->low = code->reach_low;
    plan->high = code->reach_high;
    array_sort(&layout->islands, compare_islands);
    for (size_t i = 0; i < code->groups.count; i++)
        emit_group(&builder, i);
    resolve_labels(&builder);
    sort_patches(plan);

    assembler_free(&builder.assembler);
    array_free(&builder.loop_labels);
    array_free(&builder.unresolved);
    if (plan->patches.count)
        return plan;
    plan_free(plan);
    return NULL;
}
