/* What the ids and addresses in events stand for. Each answer is kept in the track's table. */
#include "launcher/features/heap/frame_tree.h"
#include "launcher/modules/code_map.h"
#include "launcher/replay/track.h"

struct arc {
    struct arc_record record;
    uint32_t number;
    UT_hash_handle hh;
};

uint32_t track_function_record(struct track *track, uint32_t tag)
{
    if (tag & FRAME_HOOKED)
        return event_id_of(tag) - 1;
    struct modules *modules = track->replay->modules;
    uint32_t function;
    struct module *module = modules_find_id(modules, event_id_of(tag), &function);
    return module ? module_function_record(modules, module, function) : NO_INDEX;
}

static uint32_t intern_arc(struct replay *replay, const struct arc_record *record)
{
    struct arc *arc;
    HASH_FIND(hh, replay->arcs, record, sizeof *record, arc);
    if (arc)
        return arc->number;
    if (replay->arc_callees.count == TOKEN_MAX_ARCS)
        return NO_INDEX;
    arc = NEW(struct arc);
    memcpy(&arc->record, record, sizeof *record);
    arc->number = recording_add_arc(replay->modules->writer, record);
    array_push(&replay->arc_callees, record->callee);
    HASH_ADD(hh, replay->arcs, record, sizeof *record, arc);
    return arc->number;
}

static uint32_t find_arc(struct track *track, uint32_t caller, uint32_t tag, target_addr site)
{
    struct modules *modules = track->replay->modules;
    struct arc_record record;
    memset(&record, 0, sizeof record); /* Its padding is hashed. */
    record.callee = track_function_record(track, tag);
    if (record.callee == NO_INDEX)
        return NO_INDEX;
    record.caller = caller == KEY_COUNT ? CALLER_UNKNOWN : track_function_record(track, caller);

    const struct mapping *mapping = code_map_find(track->space->code, site - 1);
    bool in_module = mapping && mapping->module;
    record.site_module = in_module ? module_record(modules, mapping->module) : NO_INDEX;
    record.site = in_module ? site - mapping->bias : site;
    return intern_arc(track->replay, &record);
}

struct slot *track_arc(struct track *track, uint32_t caller, uint32_t tag, target_addr site)
{
    return track_arc_at(track, key_of(caller, tag), site, tag, site);
}

struct slot *track_arc_at(struct track *track, uint64_t key, uint64_t address, uint32_t tag,
                          target_addr site)
{
    struct slot *slot = table_find(&track->table, key, address);
    if (slot)
        return slot;
    uint32_t arc = find_arc(track, (uint32_t)(key >> 32), tag, site);
    if (arc == NO_INDEX) {
        track->replay->lost_events++;
        return NULL;
    }
    uint32_t token = (arc + TOKEN_FIRST_ARC) << TOKEN_SHIFT;
    uint32_t timing = track->timed ? track_timing(track, token) : tag;
    return table_add(&track->table, (struct slot){key, address, 0, token, timing});
}

/* The index that the table has for `number`. If it has none, it gets `next`. */
static uint32_t index_for(struct track *track, enum key_kind kind, uint32_t number, size_t next)
{
    struct slot fresh = {key_of(kind, 0), number, .value = (uint32_t)next};
    const struct slot *slot = table_find(&track->table, fresh.key, number);
    return (slot ? slot : table_add(&track->table, fresh))->value;
}

uint32_t track_timing(struct track *track, uint32_t token)
{
    uint32_t arc = arc_of_token(token);
    uint32_t timing = index_for(track, KEY_TIMING, arc, track->timings.count);
    if (timing < track->timings.count)
        return timing;
    uint32_t callee = track->replay->arc_callees.items[arc];
    uint32_t depth = index_for(track, KEY_DEPTH, callee, track->depths.count);
    if (depth == track->depths.count)
        array_push(&track->depths, 0);
    array_push(&track->timings, (struct timing){arc, depth, .min = UINT64_MAX});
    return timing;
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

uint32_t track_probed_id_at(const struct track *track, target_addr address)
{
    bool is_entry;
    return locate(code_map_find(track->space->code, address), address, &is_entry);
}

static enum jump_verdict judge(const struct track *track, uint32_t id, target_addr target)
{
    if (target == TAIL_TO_PROBED)
        return JUMP_TO_PROBED;
    const struct mapping *mapping = code_map_find(track->space->code, target);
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

enum jump_verdict track_judge_jump(struct track *track, uint32_t tag, target_addr target)
{
    uint64_t key = key_of(KEY_JUMP, tag);
    const struct slot *slot = table_find(&track->table, key, target);
    if (!slot)
        slot =
            table_add(&track->table,
                      (struct slot){key, target, .value = judge(track, event_id_of(tag), target)});
    return (enum jump_verdict)slot->value;
}

void replay_free(struct replay *replay)
{
    if (replay->launcher.pid)
        activity_close(&replay->launcher);
    HASH_RELEASE(replay->arcs, free);
    array_free(&replay->arc_callees);
    if (replay->heap_frames)
        frame_tree_free(replay->heap_frames);
}
