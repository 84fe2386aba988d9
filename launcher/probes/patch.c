#include "launcher/probes/patch.h"

#include <limits.h>
#include <sys/param.h>

#include "base/kernel.h"

#define ALL_PHASES UINT_MAX

/* Patches on neighbouring pages are read and written together, up to this many bytes. */
#define MAX_RUN_SIZE (UINT64_C(256) << 10)

enum action {
    CHECK,
    PATCH,
    RESTORE
};

bool patch_write_stubs(const struct space *space, const struct planting *planting)
{
    const struct placed_plan *placed = &planting->placed;
    AUTO_FREE uint8_t *stubs = memory_resize(NULL, placed->plan->stubs.count, 1);
    plan_place_stubs(placed->plan, placed->bias, placed->stubs_at, stubs);
    return space_write(space, placed->stubs_at, stubs, placed->plan->stubs.count);
}

static bool act_on_patch(const struct planting *planting, const struct patch *patch,
                         enum action action, uint8_t *live)
{
    const struct placed_plan *placed = &planting->placed;
    if (action == PATCH) {
        plan_place_patch(placed->plan, patch, placed->bias, placed->stubs_at, live);
        return true;
    }
    size_t size;
    const uint8_t *original = image_bytes_at(planting->module->image, patch->address, &size);
    if (!original || size < patch->size)
        return false;
    if (action == RESTORE)
        memcpy(live, original, patch->size);
    return memcmp(live, original, patch->size) == 0;
}

static bool act_on_run(struct space *space, const struct planting *planting, enum action action,
                       unsigned phase, const struct patch *first, const struct patch *end,
                       byte_array *live)
{
    size_t size = 0;
    for (const struct patch *patch = first; patch < end; patch++)
        size = MAX(size, patch->address + patch->size - first->address);
    target_addr address = first->address + planting->placed.bias;
    array_reserve(live, size);
    if (!space_read(space, address, live->items, size))
        return false;

    unsigned lowest = phase == ALL_PHASES ? 0 : phase;
    unsigned highest = phase == ALL_PHASES ? planting->placed.plan->phase_count - 1 : phase;
    for (phase = lowest; phase <= highest; phase++)
        for (const struct patch *patch = first; patch < end; patch++)
            if (patch->phase == phase &&
                !act_on_patch(planting, patch, action,
                              live->items + (patch->address - first->address)))
                return false;
    return space_write(space, address, live->items, size);
}

static bool act(struct space *space, const struct planting *planting, enum action action,
                unsigned phase)
{
    const struct plan *plan = planting->placed.plan;
    AUTO_ARRAY byte_array live = {0};
    const struct patch *first = NULL, *last = NULL;
    array_each(patch, &plan->patches) {
        if (phase != ALL_PHASES && patch->phase != phase)
            continue;
        if (first && page_floor(patch->address) > page_floor(last->address) &&
            (patch->address >= page_floor(last->address) + 2 * PAGE_BYTES ||
             patch->address - first->address > MAX_RUN_SIZE)) {
            if (!act_on_run(space, planting, action, phase, first, last + 1, &live))
                return false;
            first = NULL;
        }
        first = first ? first : patch;
        last = patch;
    }
    return !first || act_on_run(space, planting, action, phase, first, last + 1, &live);
}

bool patch_claim_sites(struct space *space, const struct planting *planting)
{
    return act(space, planting, CHECK, ALL_PHASES);
}

bool patch_write_sites(struct space *space, const struct planting *planting, bool in_phases)
{
    if (!in_phases)
        return act(space, planting, PATCH, ALL_PHASES);
    for (unsigned phase = 0; phase < planting->placed.plan->phase_count; phase++)
        if (!act(space, planting, PATCH, phase))
            return false;
    return true;
}

bool patch_restore_sites(struct space *space, const struct planting *planting)
{
    for (unsigned phase = planting->placed.plan->phase_count; phase--;)
        if (!act(space, planting, RESTORE, phase))
            return false;
    return true;
}
