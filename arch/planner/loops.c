#include "arch/planner/loops.h"

#include <sys/param.h>

#include "base/memory.h"

/* A round of a longer loop takes so long that two more jumps are lost in it. */
#define MAX_LOOP_SIZE 1024

/* Few loops lie near a probe, so they are looked for only on demand, in blocks of this size. */
#define BLOCK_SIZE 64

/* What code->loop_blocks holds for a block. */
enum block_state {
    BLOCK_NO_LOOP,
    BLOCK_UNSEARCHED,  /* A branch leads back across some of it. */
    BLOCK_FIRST_MARKS, /* From here on: which block of layout->loop_marks has its marks. */
};

/* What is known of a byte. */
enum mark {
    MARK_IN_LOOP = 1, /* The instruction that starts here runs in a loop's rounds. */
    MARK_FIRST = 2,   /* A loop's branch leads back to here. */
    MARK_SPANNED = 4, /* It lies after a loop's first byte, and before its end. */
};

struct step {
    link_addr address, target; /* The target of a direct jump or branch, or 0. */
    uint8_t length, flow;
};

atomic_uint *loops_new_blocks(uint64_t size)
{
    return memory_alloc(size / BLOCK_SIZE + 2, sizeof(atomic_uint));
}

static atomic_uint *block_at(const struct code *code, link_addr address)
{
    return &code->loop_blocks[(address - code->low) / BLOCK_SIZE];
}

static bool may_close_loop(const struct instruction *instruction)
{
    return flow_is_direct_jump(instruction->form.flow) &&
           instruction->address - instruction->target < MAX_LOOP_SIZE;
}

void loops_note_branch(const struct code *code, const struct instruction *branch)
{
    if (!may_close_loop(branch))
        return;
    for (atomic_uint *block = block_at(code, branch->target);
         block <= block_at(code, branch->end - 1); block++)
        atomic_store_explicit(block, BLOCK_UNSEARCHED, memory_order_relaxed);
}

/* In a block that has been searched. */
static uint8_t *marks_at(const struct layout *layout, link_addr address)
{
    size_t block = *block_at(layout->code, address) - BLOCK_FIRST_MARKS;
    return &layout->loop_marks
                ->items[block * BLOCK_SIZE + (address - layout->code->low) % BLOCK_SIZE];
}

static uint8_t marks_of(const struct layout *layout, link_addr address)
{
    return *block_at(layout->code, address) < BLOCK_FIRST_MARKS ? 0 : *marks_at(layout, address);
}

/* A branch that leads back may be no loop, as when it goes to a shared epilogue. It is one if its
 * target leads to it again. `back` is in an array that goes back as far as that target. */
static void mark_loop(const struct layout *layout, const struct step *steps,
                      const struct step *back)
{
    link_addr first = back->target;
    bool leads_to_back[MAX_LOOP_SIZE + INSTRUCTION_MAX_SIZE + 1];
    memset(leads_to_back, 0, back->address - first + INSTRUCTION_MAX_SIZE + 1);
    leads_to_back[back->address - first] = true;
    const struct step *step = back;
    while (step > steps && step[-1].address >= first) {
        step--;
        bool skips = step->target > step->address && step->target <= back->address;
        leads_to_back[step->address - first] =
            step->flow == FLOW_INDIRECT_JUMP || (skips && leads_to_back[step->target - first]) ||
            (flow_runs_on(step->flow) && leads_to_back[step->address + step->length - first]);
    }
    if (!leads_to_back[0])
        return;
    for (; step <= back; step++)
        *marks_at(layout, step->address) |= leads_to_back[step->address - first] ? MARK_IN_LOOP : 0;
    *marks_at(layout, first) |= MARK_FIRST;
    for (link_addr at = first + 1; at < back->address + back->length; at++)
        *marks_at(layout, at) |= MARK_SPANNED;
}

/* Marks the loops in the run of unsearched blocks that holds `address`. No loop leaves that run. */
static void search(const struct layout *layout, link_addr address)
{
    const struct code *code = layout->code;
    link_addr start = address - (address - code->low) % BLOCK_SIZE, end;
    while (start > code->low && *block_at(code, start - 1) == BLOCK_UNSEARCHED)
        start -= BLOCK_SIZE;
    for (end = start; *block_at(code, end) == BLOCK_UNSEARCHED; end += BLOCK_SIZE) {
        atomic_store_explicit(block_at(code, end),
                              BLOCK_FIRST_MARKS + layout->loop_marks->count / BLOCK_SIZE,
                              memory_order_relaxed);
        memset(array_extend(layout->loop_marks, BLOCK_SIZE), 0, BLOCK_SIZE);
    }
    end = MIN(end, code->high);

    AUTO_ARRAY ARRAY(struct step) steps = {0};
    const struct part *part = NULL;
    for (link_addr at = start; (at = code_find(code, at, end, FACT_START)) < end; at++) {
        if (!code_is_instruction(code, at))
            continue;
        if (!part || !part_holds(part, at))
            part = code_part_at(code, at);
        uint64_t starts =
            decode_skim(code->decoder, part->bytes + (at - part->start), MIN(end, part->end) - at);
        for (link_addr base = at; starts &= starts - 1;) {
            link_addr next = base + (unsigned)__builtin_ctzll(starts);
            array_push(&steps, (struct step){at, 0, (uint8_t)(next - at), FLOW_NEXT});
            at = next;
        }
        if (!code_is_instruction(code, at))
            continue;
        struct instruction instruction = code_instruction(code, part, at);
        link_addr target = flow_is_direct_jump(instruction.form.flow) ? instruction.target : 0;
        array_push(&steps,
                   (struct step){at, target, instruction.form.length, instruction.form.flow});
        if (may_close_loop(&instruction) && target >= part->start)
            mark_loop(layout, steps.items, array_last(&steps));
    }
}

/* Most windows are a prologue that no branch leads to, or an epilogue that holds none. Seeing that
 * saves a search. */
static bool may_overlap_loop(const struct code *code, const struct part *part, link_addr start,
                             link_addr end)
{
    end = MIN(end, part->end);
    bool is_crossed = false;
    for (atomic_uint *block = block_at(code, start); block <= block_at(code, end); block++)
        is_crossed |= *block != BLOCK_NO_LOOP;
    if (!is_crossed || code_find(code, part->start, end, FACT_BRANCHED) == end)
        return false;
    bool stays = false;
    for (link_addr at = start; (at = code_find(code, at, end, FACT_START)) < end; at++) {
        if (!code_is_instruction(code, at))
            continue;
        struct instruction instruction = code_instruction(code, part, at);
        stays = flow_runs_on(instruction.form.flow);
        if (instruction.form.flow == FLOW_BRANCH ||
            (!stays && !(*code_facts(code, at) & FACT_MAY_DEPART)))
            return true;
    }
    return stays;
}

bool loops_would_move(const struct layout *layout, const struct part *part, link_addr start,
                      link_addr end)
{
    if (!may_overlap_loop(layout->code, part, start, end))
        return false;
    for (link_addr at = start; at < end; at++) {
        if (*block_at(layout->code, at) == BLOCK_UNSEARCHED)
            search(layout, at);
        if (marks_of(layout, at) & MARK_IN_LOOP && !layout_claim(layout, at).moved)
            return true;
    }
    return false;
}

bool loops_enclose(const struct layout *layout, const struct part *part, link_addr *start,
                   link_addr *end)
{
    if (!loops_would_move(layout, part, *start, *end))
        return false;
    while (marks_of(layout, *start) & MARK_SPANNED)
        --*start;
    while (marks_of(layout, *end) & MARK_SPANNED)
        ++*end;
    return true;
}

bool loops_moved_from(const struct layout *layout, link_addr address)
{
    if ((marks_of(layout, address) & (MARK_FIRST | MARK_SPANNED)) != MARK_FIRST)
        return false;
    for (link_addr at = address + 1; marks_of(layout, at) & MARK_SPANNED; at++)
        if (!layout_claim(layout, at).moved || layout_claim(layout, at).way)
            return false;
    return true;
}
