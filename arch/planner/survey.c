#include "arch/planner/survey.h"

#include <sys/param.h>

#include "arch/planner/backend/jump_tables.h"
#include "arch/planner/flow.h"
#include "arch/planner/sparse.h"
#include "base/cores.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sort.h"

#define BYTES_PER_WORKER (256 << 10)
#define PARTS_PER_PIECE 64

/* How often jump tables are read, at most: see `has_joined`. */
#define MAX_ROUNDS 3

/* So few places to enter are not worth starting threads for. */
#define WAYS_IN_PER_WORKER 1024

/* A place inside a part at which control arrives. */
struct way_in {
    link_addr address;
};

struct surveyor {
    struct code *code;
    struct walker walkers[PARALLEL_MAX_WORKERS]; /* The first is the planning thread's. */
    size_t worker_count;
    part_list visited; /* What `visit` is called for, by address. */
    void (*visit)(const struct surveyor *surveyor, struct walker *walker, struct part *part);
    ARRAY(struct way_in) ways_in; /* Those that have yet to be followed. */
    reference_array addresses;    /* Those of data, and of code whose address is taken. */
    address_array words;          /* Those in its data that may point into its code. */
    bool follows_tail_calls;      /* A watch needs a result, which a tail callee may return. */
    bool has_joined; /* A function has gained a part, which its tables may lead into. */
};

static void visit_piece(void *context, size_t piece, size_t worker)
{
    struct surveyor *surveyor = context;
    /* A copy keeps the workers off each other's cache lines. */
    struct walker walker = surveyor->walkers[worker];
    size_t end = MIN((piece + 1) * PARTS_PER_PIECE, surveyor->visited.count);
    for (size_t i = piece * PARTS_PER_PIECE; i < end; i++)
        surveyor->visit(surveyor, &walker, surveyor->visited.items[i]);
    surveyor->walkers[worker] = walker;
}

/* Appends the references of all workers to `merged`. Each worker's are in the order of their parts.
 * Merging them keeps the plan the same from run to run. */
static void merge_references(struct surveyor *surveyor, reference_array *merged)
{
    size_t taken[PARALLEL_MAX_WORKERS] = {0};
    for (;;) {
        const struct reference *least = NULL;
        size_t from = 0;
        for (size_t i = 0; i < surveyor->worker_count; i++) {
            const reference_array *own = &surveyor->walkers[i].references;
            if (taken[i] < own->count && (!least || own->items[taken[i]].part < least->part)) {
                least = &own->items[taken[i]];
                from = i;
            }
        }
        if (!least)
            break;
        array_push(merged, *least);
        taken[from]++;
    }
    for (size_t i = 0; i < surveyor->worker_count; i++)
        array_free(&surveyor->walkers[i].references);
}

/* Visits the parts in `visited`, and empties that. The references that are found join those of the
 * planning thread. */
static void visit_all(struct surveyor *surveyor, size_t workers,
                      void (*visit)(const struct surveyor *, struct walker *, struct part *))
{
    reference_array references = surveyor->walkers[0].references;
    surveyor->walkers[0].references = (reference_array){0};
    surveyor->visit = visit;
    parallel_run(MIN(workers, surveyor->worker_count),
                 howmany(surveyor->visited.count, PARTS_PER_PIECE), visit_piece, surveyor);
    surveyor->visited.count = 0;
    merge_references(surveyor, &references);
    surveyor->walkers[0].references = references;
}

static bool is_needed(const struct planner_input *input, const struct part *part)
{
    return part->bytes && (input->sparse ? part->is_selected
                                         : input->whole || part->owner->watched ||
                                               part->owner->function->switches);
}

static void begin(const struct surveyor *surveyor, struct walker *walker, struct part *part)
{
    (void)surveyor;
    flow_begin(walker, part);
}

static void finish(const struct surveyor *surveyor, struct walker *walker, struct part *part)
{
    (void)surveyor;
    flow_finish(walker, part);
}

static void follow_ways_in_of(const struct surveyor *surveyor, struct walker *walker,
                              struct part *part)
{
    const struct way_in *ways_in = surveyor->ways_in.items;
    for (size_t i = array_count_up_to(&surveyor->ways_in, address, part->start);
         i < surveyor->ways_in.count && ways_in[i].address < part->end; i++)
        flow_follow(walker, part, ways_in[i].address);
}

static void follow_ways_in(struct surveyor *surveyor)
{
    if (!surveyor->ways_in.count)
        return;
    array_sort_by_key(&surveyor->ways_in);
    part_list *parts = &surveyor->visited;
    array_each(way_in, &surveyor->ways_in)
        if (!parts->count || !part_holds(*array_last(parts), way_in->address))
            array_push(parts, code_part_at(surveyor->code, way_in->address));
    visit_all(surveyor, 1 + surveyor->ways_in.count / WAYS_IN_PER_WORKER, follow_ways_in_of);
    surveyor->ways_in.count = 0;
}

/* Notes that control arrives at `address`, which gains these facts. The code there is followed by
 * the next follow_ways_in, which can use all cores. */
static void enter(struct surveyor *surveyor, struct part *part, link_addr address, uint8_t facts)
{
    struct walker *walker = &surveyor->walkers[0];
    if (!part->decoded)
        flow_begin(walker, part);
    *code_facts(surveyor->code, address) |= facts;
    if (address >= part->end || code_is_instruction(surveyor->code, address))
        return;
    if (address == part->start)
        flow_follow(walker, part, address);
    else
        array_push(&surveyor->ways_in, (struct way_in){address});
}

/* Records what a reference says of its target. One that may lead to data waits in `addresses`
 * until it is known which bytes are code. */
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
    if (!to || (code->input->sparse && !to->decoded))
        return;
    to->is_pointed_to |= reference.kind == REFERENCE_FUNCTION;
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

/* Goes on until no new code is found. Parts are joined first, since a jump within a function can be
 * redirected and one from outside cannot. */
static void apply_references(struct surveyor *surveyor)
{
    struct code *code = surveyor->code;
    reference_array *found = &surveyor->walkers[0].references;
    for (follow_ways_in(surveyor); found->count; follow_ways_in(surveyor)) {
        AUTO_ARRAY reference_array references = *found;
        *found = (reference_array){0};
        array_each(jump, &references) {
            struct part *to =
                jump->kind == REFERENCE_JUMP ? code_part_at(code, jump->target) : NULL;
            if (to && (to->decoded || !code->input->sparse))
                surveyor->has_joined |=
                    code_join_by_jump(code, &code->parts.items[jump->part], to, jump->target);
        }
        array_each(reference, &references)
            apply(surveyor, *reference);
    }
}

/* Something holds this address, or unless `certain`, a number that equals it. In a function that
 * has an indirect jump it is a label, and the code there is followed. Elsewhere it may point at
 * data, so the byte is only pinned. */
static void take_address(struct surveyor *surveyor, link_addr address, bool certain)
{
    struct code *code = surveyor->code;
    if (!code_holds(code, address))
        return;
    if (code_is_entry(code, address)) {
        code_part_at(code, address)->is_pointed_to = true;
        return;
    }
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
            if (code_holds(code, word))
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
    follow_ways_in(surveyor);
    array_each(pointer, &code->input->pointers)
        take_address(surveyor, *pointer, true);
    array_each(reference, &surveyor->addresses)
        if (reference->kind == REFERENCE_ADDRESS || reference->kind == REFERENCE_CONSTANT)
            take_address(surveyor, reference->target, reference->kind == REFERENCE_ADDRESS);
    array_each(word, &surveyor->words)
        take_address(surveyor, *word, false);
}

/* No patch may change these bytes. The parts that start among them get the reason. */
static void forbid_patches(struct code *code, link_addr start, link_addr end, const char *reason)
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
static void protect_data_in_code(struct code *code, const struct reference *reference)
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
            forbid_patches(code, part->start, part->limit, "the program reads or writes its code");
    } else if (!(facts & FACT_FIXED) && target > part->start && !part->owner->jumps_indirect) {
        /* It may be a table after a call that does not return. */
        link_addr end = code_find(code, target + 1, part->limit, FACT_BRANCHED);
        struct instruction before;
        if (!(facts & FACT_CODE) || !code_instruction_before(code, part, target, &before) ||
            before.form.operation == OPERATION_FILLER || flow_is_call(before.form.flow))
            forbid_patches(code, target, end, NULL);
    }
}

void survey(struct code *code)
{
    if (code->input->sparse)
        sparse_select(code);
    struct surveyor surveyor = {.code = code};
    uint64_t size = 0;
    array_each(part, &code->parts)
        if (is_needed(code->input, part)) {
            array_push(&surveyor.visited, part);
            size += part->end - part->start;
        }
    surveyor.worker_count = parallel_workers(size / BYTES_PER_WORKER);
    for (size_t i = 0; i < surveyor.worker_count; i++)
        surveyor.walkers[i] =
            (struct walker){.code = code, .decoder = i ? decoder_new(size) : code->decoder};

    for (size_t i = 0; i < code->input->watch_count; i++)
        surveyor.follows_tail_calls |= watch_captures(&code->input->watches[i], CAPTURE_RESULT);

    /* First all that direct jumps and calls reach, from each part's start and each landing pad. */
    visit_all(&surveyor, surveyor.worker_count, begin);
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
    apply_references(&surveyor);

    /* Then what only jump tables and pointers lead to. */
    if (code->input->fixed_address && code->input->whole)
        scan_data(&surveyor);
    for (unsigned round = 0; round == 0 || (surveyor.has_joined && round < MAX_ROUNDS); round++) {
        surveyor.has_joined = false;
        follow_indirect_ways_in(&surveyor);
        apply_references(&surveyor);
    }

    /* The bytes that are left may still be code, so whatever they would jump to is pinned. */
    array_each(part, &code->parts)
        if (part->decoded)
            array_push(&surveyor.visited, part);
    visit_all(&surveyor, surveyor.worker_count, finish);
    apply_references(&surveyor);

    array_each(reference, &surveyor.addresses)
        protect_data_in_code(code, reference);
    array_each(range, &code->input->fixed)
        forbid_patches(code, range->start, range->end, range->reason);

    array_free(&surveyor.addresses);
    array_free(&surveyor.words);
    array_free(&surveyor.visited);
    array_free(&surveyor.ways_in);
    for (size_t i = 0; i < surveyor.worker_count; i++) {
        array_free(&surveyor.walkers[i].pending);
        array_free(&surveyor.walkers[i].references);
        if (i)
            decoder_free(surveyor.walkers[i].decoder);
    }
}
