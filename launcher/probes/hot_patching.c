#include "launcher/probes/hot_patching.h"

#include <sys/param.h>

#include "base/kernel.h"
#include "symbols/relocations.h"

/* No instruction is longer, on any machine. */
#define MAX_INSTRUCTION_SIZE 15

#define CHUNK_SIZE (16 * page_bytes())

static bool has_patch_in(const struct plan *plan, link_addr start, link_addr end)
{
    size_t below = array_count_up_to(&plan->patches, address, end - 1);
    return below && plan->patches.items[below - 1].address >= start;
}

/* Such a function has no probes, and explains the call. */
static bool has_known_target_in(const struct module *module, link_addr start, link_addr end)
{
    size_t count;
    const struct image_function *functions = image_functions(module->image, &count);
    for (size_t i = 0; module->plan.verdicts && i < count; i++)
        if (module->plan.verdicts[i].is_data && functions[i].address < end &&
            functions[i].address + functions[i].size > start)
            return true;
    return false;
}

void hot_patching_at_unprotect(struct probed_thread *thread)
{
    struct probed_space *space = thread->space;
    const struct registers *registers = thread_registers(thread->target);
    target_addr first = registers_argument(registers, 0);
    target_addr last = page_ceiling(first + registers_argument(registers, 1));
    array_each(probed, &space->modules) {
        target_addr bias = probed->placed.bias;
        if (!probed->placed.plan || !probed->module->in_scope || last <= MAX(first, bias))
            continue;
        link_addr start = MAX(first, bias) - bias, end = last - bias;
        if (!has_patch_in(probed->placed.plan, start, end) ||
            has_known_target_in(probed->module, start, end))
            continue;
        pending_change_give_up(space, CHANGE_REMOVE,
                               "Counting stopped when the program made probed code of %s writable.",
                               probed->module->path);
    }
}

/* The plan has the addresses of displaced instructions, but not their sizes. */
static bool may_be_displaced(const struct plan *plan, link_addr address)
{
    size_t labels = array_count_up_to(&plan->labels, address, address);
    return (labels && address - plan->labels.items[labels - 1].address < MAX_INSTRUCTION_SIZE) ||
           has_patch_in(plan, address - MIN(address, MAX_INSTRUCTION_SIZE - 1), address + 1);
}

bool hot_patching_has_begun(struct probed_space *space, const struct probed_module *probed)
{
    const struct plan *plan = probed->placed.plan;
    if (!probed->module->in_scope || relocations_change_code(probed->module->image))
        return false;
    AUTO_FREE uint8_t *live = memory_alloc(CHUNK_SIZE, 1);
    link_addr checked = 0;
    array_each(patch, &plan->patches) {
        if (patch->address + page_bytes() / 2 < checked)
            continue;
        size_t size;
        const uint8_t *original = image_bytes_at(probed->module->image, patch->address, &size);
        size = space_read_some(space->target, patch->address + probed->placed.bias, live,
                               MIN(size, CHUNK_SIZE));
        checked = patch->address + size + (size < CHUNK_SIZE ? page_bytes() : 0);
        if (memcmp(live, original, size) == 0)
            continue;
        for (size_t i = 0; i < size; i++)
            if (live[i] != original[i] && may_be_displaced(plan, patch->address + i))
                return true;
    }
    return false;
}
