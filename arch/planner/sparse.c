#include "arch/planner/sparse.h"

#include <sys/param.h>

#include "arch/planner/backend/scan.h"
#include "base/memory.h"
#include "base/parallel.h"

#define PARTS_PER_PIECE 256
#define BYTES_PER_WORKER (4 << 20)

/* PLT entries start at multiples of this. */
#define LINKAGE_ALIGNMENT 8

struct selector {
    struct code *code;
    size_t worker_count;
    struct decoder *decoders[PARALLEL_MAX_WORKERS];
    address_array targets; /* Such as setjmp, mprotect and syscall: a call may be a site. */
    address_array certain; /* The same less syscall, whose calls matter only with some numbers. */
    bool *is_found;        /* For each part, by the search that is under way. */
    bool (*search)(const struct selector *selector, struct decoder *decoder,
                   const struct part *part);
};

/* Adds the functions and slots in `known`, and the PLT entries that jump through those slots. */
static void add_targets(const struct code *code, const address_array *known, address_array *targets)
{
    array_each(address, known)
        array_push(targets, *address);
    array_each(part, &code->parts)
        for (link_addr at = part->start; part->function->is_linkage && at < part->end;
             at += LINKAGE_ALIGNMENT) {
            link_addr slot = code_linkage_slot(code, code->decoder, at);
            array_each(address, known)
                if (*address == slot)
                    array_push(targets, at);
        }
}

static bool may_have_site(const struct selector *selector, struct decoder *decoder,
                          const struct part *part)
{
    unsigned found = scan_part(part, decoder, &selector->targets);
    if (found & SCAN_SPECIAL_REGISTER ||
        (found & SCAN_REFERENCE && scan_part(part, decoder, &selector->certain) & SCAN_REFERENCE))
        return true;
    /* What is left is a system call, or a call of syscall. It needs a probe only with a watched
     * number. */
    const struct syscall_watch *watch = &selector->code->input->syscall_watch;
    for (size_t i = 0; found && i < watch->count; i++)
        if (scan_may_load_constant(part, (uint32_t)watch->numbers[i]))
            return true;
    return false;
}

static bool is_inside_selected(const void *context, link_addr target)
{
    const struct code *code = context;
    const struct part *part = code_holds(code, target) ? code_part_at(code, target) : NULL;
    return part && part->is_selected && !code_is_entry(code, target);
}

static bool may_jump_into_selected(const struct selector *selector, struct decoder *decoder,
                                   const struct part *part)
{
    return scan_far_jumps(part, decoder, is_inside_selected, selector->code);
}

static void search_piece(void *context, size_t piece, size_t worker)
{
    const struct selector *selector = context;
    size_t end = MIN((piece + 1) * PARTS_PER_PIECE, selector->code->parts.count);
    for (size_t i = piece * PARTS_PER_PIECE; i < end; i++) {
        const struct part *part = &selector->code->parts.items[i];
        selector->is_found[i] =
            part->bytes && selector->search(selector, selector->decoders[worker], part);
    }
}

static void search_all(struct selector *selector,
                       bool (*search)(const struct selector *, struct decoder *,
                                      const struct part *))
{
    const struct code *code = selector->code;
    selector->search = search;
    parallel_run(selector->worker_count, howmany(code->parts.count, PARTS_PER_PIECE), search_piece,
                 selector);
}

static void select_function(const struct part *any)
{
    for (struct part *part = any->owner; part; part = part->next)
        part->is_selected = true;
}

/* Its neighbours may have to make room for an island, or jump into it. */
static void select_with_neighbours(const struct code *code, const struct part *any)
{
    for (const struct part *part = any->owner; part; part = part->next) {
        const struct part *other = part;
        while (other > code->parts.items && other[-1].limit + SCAN_NEAR > part->start)
            other--;
        for (; other <= array_last(&code->parts) && other->start < part->limit + SCAN_NEAR; other++)
            select_function(other);
    }
}

void sparse_select(struct code *code)
{
    struct selector selector = {code, parallel_workers(code->size / BYTES_PER_WORKER),
                                .is_found = memory_alloc(code->parts.count, sizeof(bool))};
    for (size_t i = 0; i < selector.worker_count; i++)
        selector.decoders[i] = i ? decoder_new(code->size / SPARSE_SHARE) : code->decoder;
    add_targets(code, &code->input->return_twice, &selector.certain);
    add_targets(code, &code->input->syscall_watch.protectors, &selector.certain);
    array_copy(&selector.targets, &selector.certain);
    add_targets(code, &code->input->syscall_watch.functions, &selector.targets);
    search_all(&selector, may_have_site);
    array_each(pad, &code->input->landing_pads) {
        const struct part *part = code_part_at(code, *pad);
        if (part)
            selector.is_found[code_index_of(code, part)] = true;
    }
    for (size_t i = 0; i < code->parts.count; i++)
        if (selector.is_found[i])
            select_with_neighbours(code, &code->parts.items[i]);

    /* No patch may cover a place that such a jump leads to. */
    search_all(&selector, may_jump_into_selected);
    for (size_t i = 0; i < code->parts.count; i++)
        if (selector.is_found[i])
            select_function(&code->parts.items[i]);
    for (size_t i = 1; i < selector.worker_count; i++)
        decoder_free(selector.decoders[i]);
    free(selector.is_found);
    array_free(&selector.targets);
    array_free(&selector.certain);
}
