/* What the ids and addresses in events stand for. Each answer is kept in the shadow stack's table.
 */
#include "launcher/replay/shadow_stack_private.h"

uint32_t shadow_function_record(struct shadow_stack *shadow, uint32_t tag)
{
    if (tag & FRAME_HOOKED)
        return event_id_of(tag) - 1;
    struct modules *modules = shadow->replay->modules;
    uint32_t function;
    struct module *module = modules_find_id(modules, event_id_of(tag), &function);
    return module ? module_function_record(modules, module, function) : NO_INDEX;
}

static uint32_t find_arc(struct shadow_stack *shadow, uint32_t caller, uint32_t tag,
                         target_addr site)
{
    struct modules *modules = shadow->replay->modules;
    struct arc_record record;
    memset(&record, 0, sizeof record); /* Its padding is hashed. */
    record.callee = shadow_function_record(shadow, tag);
    if (record.callee == NO_INDEX)
        return NO_INDEX;
    record.caller = caller == KEY_COUNT ? CALLER_UNKNOWN : shadow_function_record(shadow, caller);

    const struct mapping *mapping = code_map_find(shadow->space->code, site - 1);
    bool in_module = mapping && mapping->module;
    record.site_module = in_module ? module_record(modules, mapping->module) : NO_INDEX;
    record.site = in_module ? site - mapping->bias : site;
    return replay_intern_arc(shadow->replay, &record);
}

struct slot *shadow_arc(struct shadow_stack *shadow, uint32_t caller, uint32_t tag,
                        target_addr site)
{
    return shadow_arc_at(shadow, key_of(caller, tag & ~(uint32_t)FRAME_BINDING), site, tag, site);
}

struct slot *shadow_arc_at(struct shadow_stack *shadow, uint64_t key, uint64_t address,
                           uint32_t tag, target_addr site)
{
    struct slot *slot = table_find(&shadow->table, key, address);
    if (slot)
        return slot;
    uint32_t arc = find_arc(shadow, (uint32_t)(key >> 32), tag, site);
    if (arc == NO_INDEX) {
        shadow->lost_events++;
        return NULL;
    }
    uint32_t token = (arc + TOKEN_FIRST_ARC) << TOKEN_SHIFT;
    return table_add(&shadow->table, (struct slot){key, address, .value = token, .callee_tag = tag,
                                                   .timing = shadow_timing(shadow, token)});
}

/* The probed function that holds `address`, and whether that is its entry. */
static uint32_t locate(const struct mapping *mapping, target_addr address, bool *is_entry)
{
    const struct module *module = mapping ? mapping->module : NULL;
    if (!module || !module->plan.verdicts)
        return NO_INDEX;
    uint32_t part = image_function_at(module->image, address - mapping->bias);
    if (part == NO_INDEX)
        return NO_INDEX;
    size_t count;
    const struct image_function *functions = image_functions(module->image, &count);
    uint32_t function = functions[part].parent;
    enum coverage coverage = module_coverage(module, function);
    if (coverage == COVERAGE_OUT_OF_SCOPE || coverage == COVERAGE_SKIPPED)
        return NO_INDEX;
    *is_entry = functions[function].address == address - mapping->bias;
    return module->first_id + function;
}

uint32_t shadow_probed_id_at(const struct shadow_stack *shadow, target_addr address)
{
    bool is_entry;
    return locate(code_map_find(shadow->space->code, address), address, &is_entry);
}

const struct function_verdict *shadow_verdict_at(const struct shadow_stack *shadow,
                                                 target_addr address, uint32_t *id)
{
    const struct mapping *mapping = code_map_find(shadow->space->code, address);
    bool is_entry;
    *id = locate(mapping, address, &is_entry);
    return *id == NO_INDEX ? NULL
                           : &mapping->module->plan.verdicts[*id - mapping->module->first_id];
}

target_addr shadow_bias_of(const struct shadow_stack *shadow, const struct module *module)
{
    array_each(mapping, &shadow->space->code->mappings)
        if (mapping->module == module)
            return mapping->bias;
    return 0;
}

static enum jump_verdict judge(const struct shadow_stack *shadow, uint32_t id, target_addr target)
{
    if (target == TAIL_TO_PROBED)
        return JUMP_TO_PROBED;
    const struct mapping *mapping = code_map_find(shadow->space->code, target);
    bool is_entry = false;
    uint32_t reached = locate(mapping, target, &is_entry);
    if (is_entry)
        return JUMP_TO_PROBED;
    if (reached == id)
        return JUMP_STAYS;
    if (mapping && mapping->module && image_in_plt(mapping->module->image, target - mapping->bias))
        return JUMP_BINDS;
    return JUMP_LEAVES;
}

enum jump_verdict shadow_judge_jump(struct shadow_stack *shadow, uint32_t tag, target_addr target)
{
    uint64_t key = key_of(KEY_JUMP, tag);
    const struct slot *slot = table_find(&shadow->table, key, target);
    if (!slot)
        slot =
            table_add(&shadow->table,
                      (struct slot){key, target, .value = judge(shadow, event_id_of(tag), target)});
    return (enum jump_verdict)slot->value;
}
