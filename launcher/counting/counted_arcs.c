#include "launcher/counting/counted_arcs.h"

#include "arch/untabled.h"
#include "launcher/counting/caller_rules.h"
#include "symbols/cfi.h"

#define HAS_CALLER (UINT64_C(1) << ARC_HAS_CALLER_BIT)
#define HOOKED (UINT64_C(1) << ARC_HOOKED_BIT)

/* An address, as a place in a module. */
struct code_place {
    struct module *module; /* Or NULL. */
    link_addr address;     /* Without a module, the run-time address. */
    uint32_t function;     /* The probed function that holds it, or NO_INDEX. */
    bool is_entry;         /* Of any function. */
};

static struct code_place place_in(struct module *module, link_addr address)
{
    struct code_place place = {module, address, .function = NO_INDEX};
    uint32_t index =
        module && module->plan.verdicts ? image_function_at(module->image, address) : NO_INDEX;
    if (index == NO_INDEX)
        return place;
    size_t count;
    const struct image_function *part = &image_functions(module->image, &count)[index];
    place.is_entry = part->address == address;
    if (module_is_probed(module, part->parent))
        place.function = part->parent;
    return place;
}

static struct code_place place_of(const struct counter_space *space, target_addr address)
{
    size_t count = array_count_up_to(&space->modules, start, address);
    const struct counted_module *counted = count ? &space->modules.items[count - 1] : NULL;
    if (counted && address < counted->end)
        return place_in(counted->module, address - counted->bias);
    const struct mapping *mapping = code_map_find(space->code, address);
    return mapping && mapping->module ? place_in(mapping->module, address - mapping->bias)
                                      : place_in(NULL, address);
}

static uint32_t record_of(const struct counter_space *space, struct code_place place)
{
    return module_function_record(space->replay->modules, place.module, place.function);
}

/* The bytes that end with the one at `last`, if they can be the end of a call. Otherwise NULL. */
static const uint8_t *call_ending_at(struct code_place last)
{
    size_t size;
    const uint8_t *code =
        last.module ? image_bytes_at(last.module->image, last.address + 1 - MAX_CALL_SIZE, &size)
                    : NULL;
    return code && size >= MAX_CALL_SIZE && untabled_ends_in_call(code) ? code : NULL;
}

/* Whether the call that ends at `last` may have gone to another function, which then came to the
 * callee by a jump that has no probe. */
static bool may_hide_tail_call(struct code_place last, struct code_place callee)
{
    const uint8_t *call = call_ending_at(last);
    struct code_place called =
        place_in(last.module, call ? counters_direct_callee(call, last.address + 1) : 0);
    if (called.module == callee.module && called.address == callee.address)
        return false;
    return callee.module->plan.verdicts[callee.function].has_unprobed_way_in ||
           (called.function != NO_INDEX &&
            module_coverage(called.module, called.function) == COVERAGE_ENTRY_ONLY);
}

/* Which of the functions inlined in this one is running shows only in the order of their hooks. */
static uint32_t caller_in(const struct counter_space *space, struct code_place place)
{
    return place.module->plan.verdicts[place.function].has_inlined_hooks ? CALLER_UNKNOWN
                                                                         : record_of(space, place);
}

/* A new thread starts in the middle of clone, which nothing has called on that thread. */
static bool starts_thread(struct code_place place)
{
    struct image *image = place.module->image;
    return cfi_frame_at(image, eh_frame_fde_at(image, place.address), place.address) ==
           CFI_FRAME_OUTERMOST;
}

static uint32_t caller_of(const struct counter_space *space, const struct arc_entry *entry,
                          struct code_place callee)
{
    bool has_caller = entry->callee & HAS_CALLER;
    target_addr after = has_caller ? entry->caller : entry->site;
    if (after == RULE_UNKNOWN)
        return CALLER_UNKNOWN;
    bool is_jump = has_caller && after == entry->site;
    if (!is_jump && may_hide_tail_call(place_of(space, entry->site - 1), callee))
        return CALLER_UNKNOWN;
    if (after == RULE_ROOT)
        return NO_INDEX;

    /* A fiber or a signal handler returns to the start of some code, not to a call. */
    struct code_place last = place_of(space, after - 1);
    if (!is_jump && !call_ending_at(last) &&
        (last.function == NO_INDEX || place_of(space, after).is_entry))
        return NO_INDEX;
    if (last.function == NO_INDEX)
        return CALLER_UNKNOWN;
    return starts_thread(last) ? NO_INDEX : caller_in(space, last);
}

/* `last` is the last byte of the call or the jump. */
static uint32_t intern(const struct counter_space *space, uint32_t caller, uint32_t callee,
                       struct code_place last)
{
    struct arc_record record;
    memset(&record, 0, sizeof record); /* Its padding is hashed. */
    record.caller = caller;
    record.callee = callee;
    record.site_module =
        last.module ? module_record(space->replay->modules, last.module) : NO_INDEX;
    record.site = last.address + 1;
    return replay_intern_arc(space->replay, &record);
}

uint32_t counted_arc_of_counter(const struct counter_space *space, uint32_t counter)
{
    const struct counter_range *range =
        &space->ranges.items[array_count_up_to(&space->ranges, first, counter) - 1];
    struct module *module = range->module;
    const struct call_site *site = &module->plan.plan->calls.items[counter - range->first];
    uint32_t callee = module_function_record(space->replay->modules, module, site->callee);
    if (site->caller == NO_INDEX)
        return intern(space, CALLER_UNKNOWN, callee, place_in(NULL, UINT64_MAX));
    struct code_place last = {module, site->end - 1, .function = site->caller};
    return intern(space, caller_in(space, last), callee, last);
}

static target_addr callee_of(const struct arc_entry *entry)
{
    return entry->callee & ~(HAS_CALLER | HOOKED);
}

uint32_t counted_arc_of_entry(const struct counter_space *space, const struct arc_entry *entry)
{
    struct code_place callee = place_of(space, callee_of(entry));
    struct code_place last = place_of(space, entry->site - 1);
    if (entry->callee & HOOKED && callee.module) {
        uint32_t record =
            module_hooked_record(space->replay->modules, callee.module, callee.address);
        return record == NO_INDEX ? ARC_LEFT_OUT : intern(space, CALLER_UNKNOWN, record, last);
    }
    if (callee.function == NO_INDEX)
        return NO_INDEX;
    return intern(space, caller_of(space, entry, callee), record_of(space, callee), last);
}

bool counted_entry_is_within(const struct arc_entry *entry, target_addr start, target_addr end)
{
    return callee_of(entry) - start < end - start || entry->site - 1 - start < end - start ||
           entry->caller - 1 - start < end - start;
}
