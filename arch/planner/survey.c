#include "arch/planner/survey.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "arch/planner/backend/jump_tables.h"
#include "arch/planner/flow.h"
#include "base/cores.h"
#include "base/memory.h"

#define BYTES_PER_THREAD (256 << 10)
#define MAX_THREADS 16
#define PARTS_PER_BATCH 64
#define MAX_ROUNDS 3

struct shared_walk {
    struct code *code;
    void (*visit)(struct walker *walker, struct part *part);
    atomic_size_t next;
};

struct worker {
    struct walker walker;
    struct shared_walk *walk;
    pthread_t thread;
    bool started;
};

struct surveyor {
    struct code *code;
    struct walker *walker;     /* The planning thread's. Its references are still to be applied. */
    reference_array addresses; /* Those of data, and of code whose address is taken. */
    struct worker workers[MAX_THREADS];
    size_t worker_count;
    address_array words; /* Those in its data that may point into its code. */
    bool follows_tail_calls;
    bool has_joined; /* A function has gained a part, which its tables may lead into. */
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct code *code = worker->walk->code;
    size_t first;
    while ((first = atomic_fetch_add(&worker->walk->next, PARTS_PER_BATCH)) < code->parts.count)
        for (size_t i = first; i < MIN(first + PARTS_PER_BATCH, code->parts.count); i++)
            if (code->parts.items[i].bytes)
                worker->walk->visit(&worker->walker, &code->parts.items[i]);
    return NULL;
}

static int compare_references(const void *left, const void *right)
{
    const struct reference *a = left, *b = right;
    return a->part != b->part ? COMPARE(a->part, b->part) : COMPARE(a->target, b->target);
}

/* Each worker's references are in the order of their parts. Merging them keeps the plan the same
 * from run to run. */
static void merge_references(struct surveyor *surveyor)
{
    reference_array merged = {0};
    size_t taken[MAX_THREADS] = {0};
    for (;;) {
        const struct reference *least = NULL;
        size_t from = 0;
        for (size_t i = 0; i < surveyor->worker_count; i++) {
            const reference_array *own = &surveyor->workers[i].walker.references;
            if (taken[i] < own->count &&
                (!least || compare_references(&own->items[taken[i]], least) < 0)) {
                least = &own->items[taken[i]];
                from = i;
            }
        }
        if (!least)
            break;
        array_push(&merged, *least);
        taken[from]++;
    }
    for (size_t i = 0; i < surveyor->worker_count; i++)
        array_free(&surveyor->workers[i].walker.references);
    surveyor->walker->references = merged;
}

static void visit_all(struct surveyor *surveyor, void (*visit)(struct walker *, struct part *))
{
    struct shared_walk walk = {.code = surveyor->code, .visit = visit};
    for (size_t i = 0; i < surveyor->worker_count; i++) {
        struct worker *worker = &surveyor->workers[i];
        worker->walk = &walk;
        worker->started = i > 0 && pthread_create(&worker->thread, NULL, work, worker) == 0;
    }
    work(&surveyor->workers[0]);
    for (size_t i = 0; i < surveyor->worker_count; i++) {
        if (surveyor->workers[i].started)
            pthread_join(surveyor->workers[i].thread, NULL);
        surveyor->workers[i].walk = NULL;
    }
    if (surveyor->worker_count > 1)
        merge_references(surveyor);
}

static void begin_if_needed(struct walker *walker, struct part *part)
{
    if (walker->code->input->whole || part->owner->watched || part->owner->function->switches)
        flow_begin(walker, part);
}

static void finish_if_begun(struct walker *walker, struct part *part)
{
    if (part->decoded)
        flow_finish(walker, part);
}

static void enter(struct surveyor *surveyor, struct part *part, link_addr address, uint8_t facts)
{
    if (!part->decoded)
        flow_begin(surveyor->walker, part);
    *code_facts(surveyor->code, address) |= facts;
    if (address < part->end)
        flow_follow(surveyor->walker, part, address);
}

static void apply(struct surveyor *surveyor, struct reference reference)
{
    struct code *code = surveyor->code;
    struct part *from = &code->parts.items[reference.part];
    if (reference.kind == REFERENCE_ADDRESS || reference.kind == REFERENCE_CONSTANT ||
        reference.kind == REFERENCE_TABLE || reference.kind == REFERENCE_ACCESS) {
        array_push(&surveyor->addresses, reference);
        return;
    }
    struct part *to = code_part_at(code, reference.target);
    if (!to)
        return;
    /* A guessed branch into the middle of a proven instruction was data, so it is ignored. */
    if (reference.kind == REFERENCE_GUESS && *code_facts(code, reference.target) & FACT_CODE &&
        !code_is_instruction(code, reference.target))
        return;
    to->owner->is_shared |= reference.kind != REFERENCE_GUESS && to->owner != from->owner &&
                            !code_is_entry(code, reference.target);
    if (reference.kind == REFERENCE_JUMP) {
        bool inside = code_in_function(code, from, reference.target);
        if (inside || to->decoded || surveyor->follows_tail_calls)
            enter(surveyor, to, reference.target, inside ? FACT_BRANCHED : FACT_PINNED);
    } else if (reference.kind == REFERENCE_CALL && to->decoded) {
        enter(surveyor, to, reference.target, FACT_PINNED);
    }
    if (reference.kind != REFERENCE_JUMP || !to->decoded)
        *code_facts(code, reference.target) |= FACT_PINNED;
}

static void apply_references(struct surveyor *surveyor)
{
    struct code *code = surveyor->code;
    reference_array *references = &surveyor->walker->references;
    for (size_t applied = 0; applied < references->count;) {
        size_t end = references->count;
        for (const struct reference *jump = &references->items[applied];
             jump < references->items + end; jump++) {
            struct part *to =
                jump->kind == REFERENCE_JUMP ? code_part_at(code, jump->target) : NULL;
            if (to)
                surveyor->has_joined |=
                    code_join_by_jump(code, &code->parts.items[jump->part], to, jump->target);
        }
        while (applied < end)
            apply(surveyor, references->items[applied++]);
    }
    references->count = 0;
}

/* Something holds this address. In a function that has an indirect jump it is a label, and the code
 * there is followed. Elsewhere it may point at data, so the byte is only pinned. */
static void take_address(struct surveyor *surveyor, link_addr address, bool certain)
{
    struct code *code = surveyor->code;
    if (!code_holds(code, address) || code_is_entry(code, address))
        return;
    uint8_t *facts = code_facts(code, address);
    if (!certain && !(*facts & FACT_START))
        return;
    *facts |= FACT_PINNED;
    struct part *part = code_part_at(code, address);
    if (part && part->owner->jumps_indirect && !part->holds_data && *facts & FACT_START) {
        part->owner->has_labels = true;
        enter(surveyor, part, address, 0);
    }
}

/* In a module with a fixed address, any aligned word of data may be a pointer. */
static void scan_data(struct surveyor *surveyor)
{
    const struct code *code = surveyor->code;
    array_each(segment, &code->input->segments) {
        link_addr word;
        for (uint64_t at = -segment->address % sizeof word; at + sizeof word <= segment->size;
             at += sizeof word) {
            if (segment->executable && code_holds(code, segment->address + at)) {
                at += (code->high - segment->address - at - 1) / sizeof word * sizeof word;
                continue;
            }
            memcpy(&word, segment->bytes + at, sizeof word);
            if (code_holds(code, word) && !code_is_entry(code, word))
                array_push(&surveyor->words, word);
        }
    }
}

static void follow_indirect_ways_in(struct surveyor *surveyor)
{
    struct code *code = surveyor->code;
    array_each(part, &code->parts)
        part->owner->jumps_indirect |= part->jumps_indirect;

    AUTO_ARRAY address_array cases = jump_tables_read(code, &surveyor->addresses);
    array_each(target, &cases)
        enter(surveyor, code_part_at(code, *target), *target, FACT_PINNED);
    array_each(pointer, &code->input->pointers)
        take_address(surveyor, *pointer, true);
    array_each(reference, &surveyor->addresses)
        if (reference->kind == REFERENCE_ADDRESS || reference->kind == REFERENCE_CONSTANT)
            take_address(surveyor, reference->target, reference->kind == REFERENCE_ADDRESS);
    array_each(word, &surveyor->words)
        take_address(surveyor, *word, false);
}

static void fix_range(struct code *code, link_addr start, link_addr end, const char *reason)
{
    for (link_addr at = MAX(start, code->low); at < MIN(end, code->high); at++)
        *code_facts(code, at) |= FACT_FIXED;
    size_t first = array_count_up_to(&code->parts, start, start);
    for (size_t i = first ? first - 1 : 0; i < code->parts.count; i++) {
        struct part *part = &code->parts.items[i];
        if (part->start >= end)
            break;
        if (start <= part->start && part->start < part->end && !part->reason)
            part->reason = reason;
    }
}

/* Bytes that the program reads or writes as data have to stay, even if they decode. */
static void fix_data_in_code(struct code *code, const struct reference *reference)
{
    link_addr target = reference->target;
    if (reference->kind == REFERENCE_CONSTANT || reference->kind == REFERENCE_TABLE ||
        !code_holds(code, target))
        return;
    struct part *part = code_part_at(code, target);
    if (!part)
        return;
    uint8_t facts = *code_facts(code, target);
    if (facts & FACT_CODE && (reference->kind == REFERENCE_ACCESS || !(facts & FACT_START))) {
        part->is_data = true;
        if (!(facts & FACT_FIXED) || !part->reason)
            fix_range(code, part->start, part->limit, "the program reads or writes its code");
    } else if (!(facts & FACT_FIXED) && target > part->start && !part->owner->jumps_indirect) {
        /* It may be a table after a call that does not return. */
        link_addr end = code_find(code, target + 1, part->limit, FACT_BRANCHED);
        struct instruction before;
        if (!(facts & FACT_CODE) || !code_instruction_before(code, part, target, &before) ||
            before.form.operation == OPERATION_FILLER || flow_is_call(before.form.flow))
            fix_range(code, target, end, NULL);
    }
}

static size_t thread_count(const struct code *code)
{
    size_t wanted = MIN(code->size / BYTES_PER_THREAD, MAX_THREADS);
    return MAX(1, MIN(wanted, cores_available()));
}

void survey(struct code *code)
{
    struct surveyor surveyor = {.code = code, .worker_count = thread_count(code)};
    surveyor.walker = &surveyor.workers[0].walker;
    for (size_t i = 0; i < surveyor.worker_count; i++)
        surveyor.workers[i].walker =
            (struct walker){.code = code, .decoder = i ? decoder_new(code->size) : code->decoder};

    for (size_t i = 0; i < code->input->watch_count; i++)
        surveyor.follows_tail_calls |= watch_captures(&code->input->watches[i], CAPTURE_RESULT);

    visit_all(&surveyor, begin_if_needed);
    array_each(pad, &code->input->landing_pads) {
        struct part *part = code_part_at(code, *pad);
        link_addr site = code_skip_end_branch(code, code->decoder, *pad);
        if (part && part_holds(part, site)) {
            enter(&surveyor, part, *pad, FACT_PINNED);
            *code_facts(code, site) |= FACT_PINNED | FACT_LANDING;
        }
    }
    apply_references(&surveyor);
    array_each(pad, &code->input->silent_pads)
        apply(&surveyor, (struct reference){*pad, 0, REFERENCE_CALL});
    if (code->input->fixed_address && code->input->whole)
        scan_data(&surveyor);
    for (unsigned round = 0; round == 0 || (surveyor.has_joined && round < MAX_ROUNDS); round++) {
        surveyor.has_joined = false;
        follow_indirect_ways_in(&surveyor);
        apply_references(&surveyor);
    }
    visit_all(&surveyor, finish_if_begun);
    apply_references(&surveyor);

    array_each(reference, &surveyor.addresses)
        fix_data_in_code(code, reference);
    array_each(range, &code->input->fixed)
        fix_range(code, range->start, range->end, range->reason);

    array_free(&surveyor.addresses);
    array_free(&surveyor.words);
    for (size_t i = 0; i < surveyor.worker_count; i++) {
        array_free(&surveyor.workers[i].walker.pending);
        array_free(&surveyor.workers[i].walker.references);
        if (i)
            decoder_free(surveyor.workers[i].walker.decoder);
    }
}
