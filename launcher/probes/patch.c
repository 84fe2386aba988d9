#include "launcher/probes/patch.h"

#include <limits.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "base/parallel.h"

#define ALL_PHASES UINT_MAX

/* Patches on neighbouring pages are read and written together, up to this many bytes. */
#define MAX_RUN_SIZE (UINT64_C(256) << 10)

/* The kernel takes microseconds for each page, so a large module's are shared out among the cores.
 */
#define PATCHES_PER_PIECE 8192

enum action {
    CHECK, /* That the bytes are the file's. */
    CLAIM, /* The same, and write them back as they are. */
    PATCH,
    VERIFY, /* Check that they are the patch's. */
    RESTORE,
};

/* One pass over the patches of a plan. */
struct pass {
    struct space *space;
    const struct placed_plan *placed;
    enum action action;
    unsigned phase;
    byte_array live;
    bool is_parallel;
    atomic_bool has_failed;
};

bool patch_write_stubs(const struct space *space, const struct placed_plan *placed)
{
    AUTO_FREE uint8_t *stubs = memory_resize(NULL, placed->plan->stubs.count, 1);
    plan_place_stubs(placed, stubs);
    array_each(group, &placed->plan->groups)
        if (!space_write(space, plan_address_of(placed, group->offset), stubs + group->offset,
                         group->size))
            return false;
    return true;
}

/* A byte that is neither the patch's nor the file's shows that the program has written there. */
static bool is_ours(const uint8_t *live, const uint8_t *patched, const uint8_t *original,
                    size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (live[i] != patched[i] && live[i] != original[i])
            return false;
    return true;
}

/* Sets `*changed` if `live` is to be written. */
static bool act_on_patch(const struct pass *pass, const struct patch *patch, uint8_t *live,
                         bool *changed)
{
    uint8_t patched[PATCH_MAX_SIZE] = {0};
    plan_place_patch(pass->placed, patch, patched);
    if (pass->action == VERIFY)
        return memcmp(live, patched, patch->size) == 0;
    if (pass->action == PATCH) {
        memcpy(live, patched, patch->size);
        return *changed = true;
    }

    const uint8_t *original = patch->original;
    bool is_original = memcmp(live, original, patch->size) == 0;
    if (pass->action == CHECK)
        return is_original;
    if (pass->action == CLAIM)
        return *changed = is_original;
    if (!is_original && is_ours(live, patched, original, patch->size)) {
        memcpy(live, original, patch->size);
        *changed = true;
    }
    return true;
}

static bool is_in_pass(const struct pass *pass, const struct patch *patch)
{
    return pass->phase == ALL_PHASES || patch->phase == pass->phase;
}

static bool act_on_run(struct pass *pass, const struct patch *first, const struct patch *last)
{
    size_t size = last->address + last->size - first->address;
    target_addr address = first->address + pass->placed->bias;
    array_reserve(&pass->live, size);
    if (!space_read(pass->space, address, pass->live.items, size))
        return false;
    bool changed = false;
    for (const struct patch *patch = first; patch <= last; patch++)
        if (is_in_pass(pass, patch) &&
            !act_on_patch(pass, patch, pass->live.items + (patch->address - first->address),
                          &changed))
            return false;
    return !changed ||
           (pass->is_parallel
                ? space_memory_try_write(pass->space->memory, address, pass->live.items, size)
                : space_write(pass->space, address, pass->live.items, size));
}

/* The end of the mapping that holds the bytes for `patch`, as a link address, or 0 if the program
 * has unmapped them. Only a restore minds, so that the other pages still get their bytes back. The
 * maps of an undumpable child cannot be read. */
static link_addr mapped_until(const struct pass *pass, const struct patch *patch)
{
    if (pass->action != RESTORE || !pass->space->maps.count)
        return UINT64_MAX;
    target_addr bias = pass->placed->bias;
    const struct map *map = maps_find(&pass->space->maps, patch->address + bias);
    return map ? map->end - bias : 0;
}

static bool run_pass(struct pass *pass, size_t from, size_t to)
{
    const struct patch *first = NULL, *last = NULL;
    link_addr limit = 0;
    for (size_t i = from; i < to; i++) {
        const struct patch *patch = &pass->placed->plan->patches.items[i];
        if (!is_in_pass(pass, patch))
            continue;
        if (first && page_floor(patch->address) > page_floor(last->address) &&
            (patch->address >= MIN(limit, page_floor(last->address) + 2 * page_bytes()) ||
             patch->address - first->address > MAX_RUN_SIZE)) {
            if (!act_on_run(pass, first, last))
                return false;
            first = NULL;
        }
        if (!first && (limit = mapped_until(pass, patch)))
            first = patch;
        last = patch;
    }
    return !first || act_on_run(pass, first, last);
}

static void run_piece(void *context, size_t piece, size_t worker)
{
    (void)worker;
    struct pass *whole = context;
    struct pass pass = {whole->space, whole->placed, whole->action, whole->phase,
                        .is_parallel = true};
    size_t from = piece * PATCHES_PER_PIECE, count = pass.placed->plan->patches.count;
    if (!whole->has_failed && !run_pass(&pass, from, MIN(from + PATCHES_PER_PIECE, count)))
        whole->has_failed = true;
    array_free(&pass.live);
}

/* Every action can be repeated. One thread alone does that after a failure, since it can open the
 * memory again, and leaves the cause in errno. */
static bool act(struct space *space, const struct placed_plan *placed, enum action action,
                unsigned phase)
{
    struct pass pass = {space, placed, action, .phase = phase};
    size_t count = placed->plan->patches.count, pieces = howmany(count, PATCHES_PER_PIECE);
    size_t workers = space_memory_is_kept_open(space->memory) ? parallel_workers(pieces / 2) : 1;
    if (workers > 1)
        parallel_run(workers, pieces, run_piece, &pass);
    bool done = (workers > 1 && !pass.has_failed) || run_pass(&pass, 0, count);
    array_free(&pass.live);
    return done;
}

bool patch_claim_sites(struct space *space, const struct placed_plan *placed, bool copies_pages)
{
    return act(space, placed, copies_pages ? CLAIM : CHECK, ALL_PHASES);
}

bool patch_write_sites(struct space *space, const struct placed_plan *placed, bool in_phases)
{
    if (!in_phases)
        return act(space, placed, PATCH, ALL_PHASES);
    for (unsigned phase = 0; phase < placed->plan->phase_count; phase++)
        if (!act(space, placed, PATCH, phase))
            return false;
    return true;
}

bool patch_sites_are_intact(struct space *space, const struct placed_plan *placed)
{
    return act(space, placed, VERIFY, ALL_PHASES);
}

bool patch_restore_sites(struct space *space, const struct placed_plan *placed)
{
    for (unsigned phase = placed->plan->phase_count; phase--;)
        if (!act(space, placed, RESTORE, phase))
            return false;
    return true;
}
