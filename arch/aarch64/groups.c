/* What takes one instruction on other machines takes two or three here, and a compiler may put
 * others between them. The planner is shown each group as if one instruction did the work:
 *
 *   adrp, add         The adrp computes the whole address, and the add copies it.
 *   adrp, ldr         Both access the address.
 *   adrp, ldr, blr    The call, or a jump, goes through the slot.
 *
 * The search goes by address and follows no branch. What it misses stays a plain instruction. */
#include "arch/aarch64/encoding.h"
#include "arch/planner/backend/decode.h"

#define MAX_LOOK_AHEAD 64
#define MAX_LOOK_BACK 16

static bool decode_in(const struct code_segment *segment, link_addr address,
                      struct instruction *out)
{
    uint64_t offset = address - segment->address;
    return offset < segment->size &&
           decode(NULL, segment->bytes + offset, segment->size - offset, address, out);
}

static bool adds_low_bits_to(uint32_t word, unsigned base)
{
    return (IS_ADD_LOW_BITS(word) || IS_OFFSET_ACCESS(word)) && RN(word) == base;
}

static void refer_to(struct instruction *instruction, link_addr target)
{
    instruction->form.is_relative = instruction->form.has_memory = true;
    instruction->form.base = REGISTER_PC;
    instruction->target = target;
}

static void complete_page(const struct code_segment *segment, struct instruction *page)
{
    uint32_t word = word_at(page->bytes);
    struct instruction use = *page;
    for (unsigned i = 0; i < MAX_LOOK_AHEAD && decode_in(segment, use.end, &use); i++) {
        if (adds_low_bits_to(word_at(use.bytes), RD(word))) {
            refer_to(page, adrp_page(word, page->address) + use.target);
            page->form.is_narrow = use.form.is_narrow;
            if (IS_ADD_LOW_BITS(word_at(use.bytes)))
                page->form.operation = OPERATION_ADDRESS;
            return;
        }
        if (form_writes(&use.form, RD(word)))
            return;
    }
}

/* The instruction that last wrote the register, in the run that leads to `user`. */
static bool find_writer(const struct code_segment *segment, const struct instruction *user,
                        unsigned number, struct instruction *out)
{
    for (unsigned i = 1; i <= MAX_LOOK_BACK; i++) {
        if (!decode_in(segment, user->address - (link_addr)i * WORD_SIZE, out) ||
            !flow_runs_on(out->form.flow) ||
            (flow_is_call(out->form.flow) && !(CALLEE_SAVED_REGISTERS >> number & 1)))
            return false;
        if (form_writes(&out->form, number))
            return true;
    }
    return false;
}

static void complete_use(const struct code_segment *segment, struct instruction *use)
{
    uint32_t word = word_at(use->bytes);
    struct instruction page;
    if (!find_writer(segment, use, RN(word), &page) || !IS_ADRP(word_at(page.bytes)))
        return;
    if (!IS_ADD_LOW_BITS(word)) {
        refer_to(use, adrp_page(word_at(page.bytes), page.address) + use->target);
        return;
    }
    use->form.operation = OPERATION_MOVE;
    use->form.source = RN(word);
    use->form.base = REGISTER_NONE;
    use->form.has_memory = false;
}

static void complete_transfer(const struct code_segment *segment, struct instruction *transfer)
{
    struct instruction load;
    if (!find_writer(segment, transfer, transfer->form.source, &load) ||
        !IS_LOAD_WORD(word_at(load.bytes)))
        return;
    complete_use(segment, &load);
    if (load.form.is_relative)
        refer_to(transfer, load.target);
}

/* For erratum 843419 of the Cortex-A53, a linker moves one load or store to a veneer that jumps
 * straight back. The jump there is shown as an instruction that runs on. */
static void pass_over_veneer(const struct code_segment *segment, struct instruction *jump)
{
    const unsigned page_bytes = 1U << ADRP_PAGE_SHIFT;
    struct instruction moved, back;
    if (jump->address % page_bytes > 2 * WORD_SIZE || !decode_in(segment, jump->target, &moved) ||
        !IS_OFFSET_ACCESS(word_at(moved.bytes)) || !decode_in(segment, moved.end, &back) ||
        back.form.flow != FLOW_JUMP || back.target != jump->end)
        return;
    jump->form = moved.form;
    jump->form.fixed = true;
    jump->target = moved.target;
}

void decode_group(const struct code_segment *segment, struct instruction *instruction)
{
    uint32_t word = word_at(instruction->bytes);
    enum flow flow = instruction->form.flow;
    if (IS_ADRP(word))
        complete_page(segment, instruction);
    else if (RN(word) != SP && adds_low_bits_to(word, RN(word)))
        complete_use(segment, instruction);
    else if (flow == FLOW_INDIRECT_CALL || flow == FLOW_INDIRECT_JUMP)
        complete_transfer(segment, instruction);
    else if (IS_B(word))
        pass_over_veneer(segment, instruction);
}
