#include "arch/planner/code.h"

#include <sys/param.h>

#include "arch/planner/backend/linkage.h"
#include "arch/planner/loops.h"
#include "arch/planner/reach.h"
#include "arch/planner/sparse.h"
#include "base/memory.h"

/* The bytes after a function go with it: up to the next function if that is near enough, and
 * otherwise up to this alignment. */
#define FUNCTION_ALIGNMENT 16
#define MAX_BYTES_BETWEEN_FUNCTIONS 0x10000

/* A shorter fragment that holds only nops is taken for padding (`is_padding`). */
#define MAX_LABELLED_PADDING 64

#define BYTES_PER_INDEX_ENTRY 1024

/* The search for a window looks at the same few instructions many times. */
#define RECENT_INSTRUCTIONS 256

static const struct code_segment *segment_at(const struct planner_input *input, link_addr address)
{
    size_t count = array_count_up_to(&input->segments, address, address);
    const struct code_segment *segment = count ? &input->segments.items[count - 1] : NULL;
    return segment && address - segment->address < segment->size ? segment : NULL;
}

const uint8_t *code_bytes_at(const struct code *code, link_addr address, size_t *size)
{
    const struct code_segment *segment = segment_at(code->input, address);
    if (!segment)
        return NULL;
    *size = segment->size - (address - segment->address);
    return segment->bytes + (address - segment->address);
}

/* Gives the part its bytes, end and limit, and widens the code's range to hold it. A part that
 * cannot be planned is left empty, with a reason. */
static void locate(struct code *code, struct part *part, const struct code_function *next)
{
    const struct code_segment *segment = segment_at(code->input, part->start);
    if (!segment || !segment->executable || !part->function->size) {
        part->reason = "its code is not in the file";
        return;
    }
    uint64_t room = segment->size - (part->start - segment->address);
    uint64_t size = MIN(part->function->size, room);
    if (segment->writable) {
        part->reason = "its code is writable";
    } else if (!reach_join_group(code, part, size)) {
        part->reason = "its module is too large for a jump to reach the probes";
    } else {
        part->bytes = segment->bytes + (part->start - segment->address);
        part->segment = segment;
        part->end = part->start + size;
        link_addr limit = roundup(part->end, FUNCTION_ALIGNMENT);
        if (next &&
            (next->address < limit ||
             (code->input->whole && next->address - part->end < MAX_BYTES_BETWEEN_FUNCTIONS)))
            limit = next->address;
        part->limit = part->start + MIN(limit - part->start, room);
        part->end = MIN(part->end, part->limit);
        code->low = code->high ? code->low : part->start;
        code->high = part->limit;
    }
}

static void adopt(struct part *owner, struct part *part)
{
    part->owner = owner;
    part->next = owner->next;
    owner->next = part;
    owner->jumps_indirect |= part->jumps_indirect;
}

void code_note_called(const struct code *code, link_addr entry)
{
    uint64_t offset = entry - code->low;
    if (!(code->called[offset / 8] >> offset % 8 & 1))
        code->called[offset / 8] |= 1U << offset % 8;
}

/* A part with no name may be the .cold part of a later function if nothing calls it: linkers put
 * the rarely run parts before all other code. */
static bool may_be_cold_part(const struct code *code, const struct part *part,
                             const struct part *owner)
{
    uint64_t offset = part->start - code->low;
    return part->function->unnamed && code->input->whole && part->start < owner->start &&
           !(code->called[offset / 8] >> offset % 8 & 1);
}

/* Makes `part` a piece of `owner`, and so no entry. False unless it was alone and unwatched. */
static bool join(struct code *code, struct part *owner, struct part *part)
{
    if (owner->function->fragment || part->owner != part || part->next || part->watched)
        return false;
    uint64_t offset = part->start - code->low;
    code->entries[offset / 8] &= ~(1U << offset % 8);
    adopt(owner, part);
    return true;
}

bool code_join_by_jump(struct code *code, struct part *from, struct part *to, link_addr target)
{
    if (from->owner == to->owner || target >= to->end || to->function->is_veneer)
        return false;
    if (to->function->fragment)
        return !code_linkage_slot(code, code->decoder, target) && join(code, from->owner, to);
    if (code_is_entry(code, target))
        return false;
    if (may_be_cold_part(code, to, from->owner))
        return join(code, from->owner, to);
    return may_be_cold_part(code, from, to->owner) && join(code, to->owner, from);
}

static void index_parts(struct code *code)
{
    size_t entries = (code->high - code->low) / BYTES_PER_INDEX_ENTRY + 2;
    code->part_index = memory_alloc(entries, sizeof *code->part_index);
    uint32_t before = 0;
    for (size_t i = 0; i < entries; i++) {
        while (before < code->parts.count &&
               code->parts.items[before].start < code->low + i * BYTES_PER_INDEX_ENTRY)
            before++;
        code->part_index[i] = before;
    }
}

void code_init(struct code *code, const struct planner_input *input)
{
    *code = (struct code){.input = input};
    array_each(segment, &input->segments)
        code->size += input->whole && segment->executable ? segment->size : 0;
    code->decoder = decoder_new(input->sparse ? code->size / SPARSE_SHARE : code->size);
    size_t count = input->functions.count;
    const struct code_function *functions = input->functions.items;
    struct part *parts = array_extend(&code->parts, count);
    for (size_t i = 0; i < count; i++) {
        link_addr start = functions[i].address;
        parts[i] =
            (struct part){start, start, start, .owner = &parts[i], .function = &functions[i]};
        parts[i].is_padding = i && functions[i].fragment && functions[i].parent == i &&
                              functions[i].size < MAX_LABELLED_PADDING &&
                              !parts[i - 1].is_padding &&
                              code_is_filler(code, start, start + functions[i].size);
    }
    for (size_t i = 0; i < count; i++) {
        size_t next = i + 1 + (i + 1 < count && parts[i + 1].is_padding);
        if (!parts[i].is_padding)
            locate(code, &parts[i], next < count ? &functions[next] : NULL);
    }

    uint64_t span = code->high - code->low;
    code->facts = memory_alloc(span + 1, 1);
    memory_prefault(code->facts, input->whole && !input->sparse ? MIN(span, code->size) : 0);
    code->loop_blocks = loops_new_blocks(span);
    code->recent = memory_alloc(RECENT_INSTRUCTIONS, sizeof *code->recent);
    index_parts(code);

    /* Each part joins the function that the symbols give it, or else starts one of its own. */
    code->called = memory_alloc(span / 8 + 1, 1);
    code->entries = memory_alloc(span / 8 + 1, 1);
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = functions[i].parent;
        uint64_t offset = parts[i].start - code->low;
        if (!parts[i].bytes)
            continue;
        if (parent != i && parent < count && functions[parent].parent == parent)
            adopt(&parts[parent], &parts[i]);
        else if (!functions[i].fragment)
            code->entries[offset / 8] |= 1U << offset % 8;
    }
    code->reach_low =
        code->low - MIN(code->low - MIN(code->low, input->low), STUB_REFERENCE_DISTANCE);
    code->reach_high =
        code->high + MIN(MAX(code->high, input->high) - code->high, STUB_REFERENCE_DISTANCE);
}

void code_free(struct code *code)
{
    array_free(&code->parts);
    array_free(&code->groups);
    array_free(&code->watch_uses);
    array_free(&code->stackless);
    array_free(&code->calls);
    array_free(&code->stamped_returns);
    free(code->facts);
    free(code->entries);
    free(code->called);
    free(code->loop_blocks);
    free(code->part_index);
    free(code->recent);
    decoder_free(code->decoder);
}

struct part *code_part_at(const struct code *code, link_addr address)
{
    ARRAY(struct part) near = {code->parts.items, .count = code->parts.count};
    size_t count = 0;
    if (code_holds(code, address)) {
        const uint32_t *entry = &code->part_index[(address - code->low) / BYTES_PER_INDEX_ENTRY];
        count = entry[0];
        near.items += count;
        near.count = entry[1] - count;
    }
    count += array_count_up_to(&near, start, address);
    struct part *part = count ? &code->parts.items[count - 1] : NULL;
    if (part && part->is_padding)
        part--;
    return part && address < part->limit ? part : NULL;
}

bool code_in_function(const struct code *code, const struct part *part, link_addr address)
{
    if (part_holds(part, address))
        return true;
    const struct part *other = part->owner->next ? code_part_at(code, address) : NULL;
    return other && other->owner == part->owner && address < other->end;
}

bool code_decode(const struct code *code, const struct part *part, struct decoder *decoder,
                 link_addr address, struct instruction *out)
{
    if (!part_decode(part, decoder, address, out))
        return false;
    if (out->form.flow == FLOW_CALL || out->form.flow == FLOW_JUMP)
        out->target = linkage_past_veneers(code, out->target);
    return true;
}

struct instruction code_instruction(const struct code *code, const struct part *part,
                                    link_addr address)
{
    struct instruction *recent = &code->recent[address % RECENT_INSTRUCTIONS];
    if ((recent->address != address || !recent->bytes) &&
        !code_decode(code, part, code->decoder, address, recent))
        abort();
    return *recent;
}

bool code_instruction_before(const struct code *code, const struct part *part, link_addr address,
                             struct instruction *out)
{
    for (link_addr at = address; at > part->start && *code_facts(code, at - 1) & FACT_CODE;)
        if (code_is_instruction(code, --at)) {
            *out = code_instruction(code, part, at);
            return out->end == address;
        }
    return false;
}

link_addr code_find(const struct code *code, link_addr from, link_addr to, uint8_t facts)
{
    uint64_t each_byte = facts * EACH_BYTE, word;
    for (; to - from >= sizeof word; from += sizeof word) {
        memcpy(&word, code_facts(code, from), sizeof word);
        if (word & each_byte)
            return from + (unsigned)__builtin_ctzll(word & each_byte) / 8;
    }
    while (from < to && !(*code_facts(code, from) & facts))
        from++;
    return from;
}

bool code_next_notable(const struct code *code, const struct part *part, link_addr from,
                       struct instruction *out)
{
    for (; (from = code_find(code, from, part->end, FACT_START)) < part->end; from++)
        if (code_is_instruction(code, from)) {
            from += decode_skimmed_size(
                decode_skim(code->decoder, part->bytes + (from - part->start), part->end - from));
            if (code_is_instruction(code, from)) {
                *out = code_instruction(code, part, from);
                return true;
            }
        }
    return false;
}

bool code_decode_anywhere(const struct code *code, struct decoder *decoder, link_addr address,
                          struct instruction *out)
{
    const struct code_segment *segment = segment_at(code->input, address);
    return segment && decode_in_segment(decoder, segment,
                                        segment->address + segment->size - address, address, out);
}

bool code_is_filler(const struct code *code, link_addr start, link_addr end)
{
    struct instruction filler = {.end = start};
    while (filler.end < end)
        if (!code_decode_anywhere(code, code->decoder, filler.end, &filler) ||
            filler.form.operation != OPERATION_FILLER)
            return false;
    return filler.end == end;
}

link_addr code_skip_end_branch(const struct code *code, struct decoder *decoder, link_addr address)
{
    struct instruction first;
    bool found = code_decode_anywhere(code, decoder, address, &first) &&
                 first.form.operation == OPERATION_END_BRANCH;
    return found ? first.end : address;
}

link_addr code_linkage_slot(const struct code *code, struct decoder *decoder, link_addr address)
{
    struct instruction jump;
    return linkage_jump_at(code, decoder, address, &jump) ? jump.target : 0;
}

link_addr code_slot_target(const struct code *code, link_addr place)
{
    size_t count = array_count_up_to(&code->input->code_slots, place, place);
    const struct code_slot *slot = count ? &code->input->code_slots.items[count - 1] : NULL;
    return slot && slot->place == place ? slot->target : 0;
}

bool code_calls_one_of(const struct code *code, struct decoder *decoder,
                       const struct instruction *call, const address_array *known)
{
    if (!known->count || !call->form.is_relative)
        return false;
    link_addr slot = call->form.has_memory || code_is_entry(code, call->target)
                         ? call->target
                         : code_linkage_slot(code, decoder, call->target);
    array_each(address, known)
        if (*address == call->target || *address == slot)
            return true;
    return false;
}
