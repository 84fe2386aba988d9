/* The calls that instrumented code reports to its hooks. A function may be inlined, so an exit is
 * matched by the function's address; the stack pointer only shows which frames were abandoned. */
#include "launcher/replay/hooks.h"

static uint32_t find_record(struct shadow_stack *shadow, target_addr function)
{
    const struct mapping *mapping = code_map_find(shadow->space->code, function);
    if (mapping && mapping->module)
        return module_hooked_record(shadow->replay->modules, mapping->module,
                                    function - mapping->bias);
    shadow->lost_events++;
    return NO_INDEX;
}

/* NO_INDEX if its calls are left out. */
static uint32_t record_of(struct shadow_stack *shadow, target_addr function)
{
    uint64_t key = key_of(KEY_HOOKED, 0);
    const struct slot *slot = table_find(&shadow->table, key, function);
    if (slot)
        return slot->value;
    uint32_t record = find_record(shadow, function);
    table_add(&shadow->table, (struct slot){key, function, .value = record});
    if (record == NO_INDEX &&
        !table_find(&shadow->table, key_of(KEY_LEFT_OUT, 0), (uint32_t)function))
        table_add(&shadow->table,
                  (struct slot){key_of(KEY_LEFT_OUT, 0), (uint32_t)function, .value = 0});
    return record;
}

/* A function that was past its exit hook when the probes came logs no exit. */
static void pop_adopted(struct shadow_stack *shadow, target_addr site)
{
    if (!(shadow->at.top->tag & FRAME_HOOKED) || !shadow->at.top->adopted)
        return;
    uint32_t calling = shadow_probed_id_at(shadow, site - 1);
    if (calling != NO_INDEX && shadow_function_record(shadow, event_tag(EVENT_ENTER, calling)) !=
                                   shadow_function_record(shadow, shadow->at.top->tag))
        shadow_pop(shadow);
}

void shadow_on_hook_enter(struct shadow_stack *shadow, uint64_t head, target_addr function,
                          target_addr site)
{
    uint32_t record = record_of(shadow, function), stack = stack_of_hook(head);
    if (record == NO_INDEX)
        return;
    if (!hook_shares_frame(shadow->at.top, head, site)) {
        shadow_pop_through(shadow, stack);
        shadow_pop_unsure(shadow, site);
        if (hook_is_outermost(head))
            pop_adopted(shadow, site);
    }
    if (shadow_is_empty(shadow))
        shadow->at.top->stack = stack + BOTTOM_DISTANCE;

    struct frame *top = shadow->at.top;
    if (hook_shares_frame(top, head, site))
        stack = top->stack;
    uint32_t caller = shadow_caller_tag(shadow, stack, site);
    struct slot *slot = shadow_arc_at(shadow, key_of(caller, (uint32_t)function),
                                      hook_address(function, site), tag_of_record(record), site);
    if (!slot)
        return;
    shadow_push(shadow, slot, stack, site);
    frame_mark_hooked(shadow->at.top, head, function);
}

/* Frames above the match were left with no exit hook, as clang's code is by an exception. */
void shadow_on_hook_exit(struct shadow_stack *shadow, uint32_t function)
{
    if (table_find(&shadow->table, key_of(KEY_LEFT_OUT, 0), function))
        return;
    const struct frame *frame = shadow->at.top;
    while (frame_is_function(frame) && !frame_is_hooked(frame, function))
        frame--;
    if (!frame_is_function(frame))
        return;
    while (shadow->at.top > frame)
        shadow_pop(shadow);
    shadow_pop_hooked(shadow);
}

void shadow_end_inlined(struct shadow_stack *shadow, uint32_t land_id)
{
    if (land_id == LAND_DEPTH_UNKNOWN || land_id == LAND_FOR_GOOD)
        return;
    const struct frame *host = shadow->at.top;
    while (host->tag & FRAME_HOOKED && !host->outermost)
        host--;
    uint32_t open = (uint32_t)(shadow->at.top - host) + (host->tag & FRAME_HOOKED ? 1 : 0);
    for (; shadow->at.top > host && land_id_of_depth(open) > land_id; open--)
        shadow_pop(shadow);
}

bool shadow_adopt_hooked(struct shadow_stack *shadow, uint32_t id, target_addr stack,
                         target_addr site)
{
    uint32_t index;
    struct module *module = modules_find_id(shadow->replay->modules, id, &index);
    if (!module->plan.verdicts[index].hooked)
        return false;
    size_t count;
    target_addr function =
        image_functions(module->image, &count)[index].address + shadow_bias_of(shadow, module);
    uint32_t tag = tag_of_record(module_function_record(shadow->replay->modules, module, index));
    const struct slot *slot =
        shadow_arc_at(shadow, key_of(frame_plain_tag(shadow->at.top), (uint32_t)function),
                      hook_address(function, site), tag, site);
    if (slot)
        shadow_resume(shadow, (struct frame){.tag = tag,
                                             .stack = (uint32_t)event_stack_for(stack) & ~1U,
                                             .token = slot->value,
                                             .site = site,
                                             .function = (uint32_t)function,
                                             .outermost = true,
                                             .adopted = true,
                                             .extent = CALL_PARTIAL});
    return true;
}
