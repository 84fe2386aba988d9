/* The calls that instrumented code reports to its hooks. A function may be inlined, so an exit is
 * matched by the function's address; the stack pointer only shows which frames were abandoned. */
#include "launcher/replay/hooks.h"

#include "launcher/modules/code_map.h"

static uint32_t find_record(struct track *track, target_addr function)
{
    const struct mapping *mapping = code_map_find(track->space->code, function);
    if (mapping && mapping->module)
        return module_hooked_record(track->replay->modules, mapping->module,
                                    function - mapping->bias);
    track->replay->lost_events++;
    return NO_INDEX;
}

/* NO_INDEX if its calls are left out. */
static uint32_t record_of(struct track *track, target_addr function)
{
    uint64_t key = key_of(KEY_HOOKED, 0);
    const struct slot *slot = table_find(&track->table, key, function);
    if (slot)
        return slot->value;
    uint32_t record = find_record(track, function);
    table_add(&track->table, (struct slot){key, function, .value = record});
    if (record == NO_INDEX &&
        !table_find(&track->table, key_of(KEY_LEFT_OUT, 0), (uint32_t)function))
        table_add(&track->table,
                  (struct slot){key_of(KEY_LEFT_OUT, 0), (uint32_t)function, 0, 0, 0});
    return record;
}

/* A function that was past its exit hook when the probes came logs no exit. */
static void pop_adopted(struct track *track, target_addr site)
{
    if (!(track->at.top->tag & FRAME_HOOKED) || !track->at.top->adopted)
        return;
    uint32_t calling = track_probed_id_at(track, site - 1);
    if (calling != NO_INDEX && track_function_record(track, event_tag(EVENT_ENTER, calling)) !=
                                   track_function_record(track, track->at.top->tag))
        track_pop(track);
}

void track_on_hook_enter(struct track *track, uint64_t head, target_addr function, target_addr site)
{
    uint32_t record = record_of(track, function), stack = stack_of_hook(head);
    if (record == NO_INDEX)
        return;
    if (!hook_shares_frame(track->at.top, head, site)) {
        track_pop_through(track, stack);
        track_pop_unsure(track, site);
        if (hook_is_outermost(head))
            pop_adopted(track, site);
    }
    if (track_is_empty(track))
        track->at.top->stack = stack + BOTTOM_DISTANCE;

    struct frame *top = track->at.top;
    if (hook_shares_frame(top, head, site))
        stack = top->stack;
    uint32_t caller = track_caller_tag(track, stack, site);
    struct slot *slot = track_arc_at(track, key_of(caller, (uint32_t)function),
                                     hook_address(function, site), tag_of_record(record), site);
    if (!slot)
        return;
    track_settle_returns(track);
    position_call(&track->at, track, slot, tag_of_record(record), stack, site, track->timed);
    frame_mark_hooked(track->at.top, head, function);
}

/* Frames above the match were left with no exit hook, as clang's code is by an exception. */
void track_on_hook_exit(struct track *track, uint32_t function)
{
    if (table_find(&track->table, key_of(KEY_LEFT_OUT, 0), function))
        return;
    const struct frame *frame = track->at.top;
    while (frame_is_function(frame) && !frame_is_hooked(frame, function))
        frame--;
    if (!frame_is_function(frame))
        return;
    while (track->at.top > frame)
        track_pop(track);
    position_return_hooked(&track->at, track, track->timed);
}

void track_end_inlined(struct track *track, uint32_t land_id)
{
    if (land_id == LAND_DEPTH_UNKNOWN)
        return;
    const struct frame *host = track->at.top;
    while (host->tag & FRAME_HOOKED && !host->outermost)
        host--;
    uint32_t open = (uint32_t)(track->at.top - host) + (host->tag & FRAME_HOOKED ? 1 : 0);
    for (; track->at.top > host && land_id_of_depth(open) > land_id; open--)
        track_pop(track);
}

bool track_adopt_hooked(struct track *track, uint32_t id, target_addr stack, target_addr site)
{
    uint32_t index;
    struct module *module = modules_find_id(track->replay->modules, id, &index);
    if (!module->plan.verdicts[index].hooked)
        return false;
    size_t count;
    target_addr function = image_functions(module->image, &count)[index].address;
    array_each(mapping, &track->space->code->mappings)
        if (mapping->module == module) {
            function += mapping->bias;
            break;
        }
    uint32_t tag = tag_of_record(module_function_record(track->replay->modules, module, index));
    const struct slot *slot =
        track_arc_at(track, key_of(frame_plain_tag(track->at.top), (uint32_t)function),
                     hook_address(function, site), tag, site);
    if (slot)
        track_resume(track, (struct frame){.tag = tag,
                                           .stack = (uint32_t)(stack - EVENT_STACK_BIAS) & ~1U,
                                           .token = slot->value,
                                           .site = site,
                                           .function = (uint32_t)function,
                                           .outermost = true,
                                           .adopted = true,
                                           .partial = true});
    return true;
}
