/* Emits the program's own instructions, and the branches between them. A copy may take two
 * instructions. The first changes only a register that the original overwrites, so both have one
 * point. */
#include "arch/aarch64/sequence.h"

#include "arch/planner/backend/linkage.h"
#include "arch/planner/reach.h"
#include "base/memory.h"

/* A jump to code that its group may not reach. */
struct far_jump {
    uint32_t displacement;
    link_addr target;
};

struct out_of_line {
    ARRAY(struct far_jump) far_jumps;
};

static byte_array *stubs_of(struct assembler *assembler)
{
    return &assembler->plan->stubs;
}

/* Until it is placed, the adrp counts pages from that of the plan's `low`. */
uint32_t assembler_load_page(struct assembler *assembler, unsigned to, link_addr address)
{
    struct plan *plan = assembler->plan;
    array_push(&plan->displacements, assembler_here(assembler));
    emit(&plan->stubs,
         asm_adrp(to, (int64_t)((address >> ADRP_PAGE_SHIFT) - (plan->low >> ADRP_PAGE_SHIFT))));
    return address % (1U << ADRP_PAGE_SHIFT);
}

void assembler_load_address(struct assembler *assembler, unsigned to, link_addr address)
{
    uint32_t low_bits = assembler_load_page(assembler, to, address);
    emit(stubs_of(assembler), asm_add_constant(to, to, (int32_t)low_bits));
}

void assembler_emit_runtime(struct assembler *assembler)
{
    array_append(stubs_of(assembler), runtime_start, runtime_offset(runtime_end));
    assembler->out_of_line = assembler->out_of_line ?: NEW(struct out_of_line);
}

uint32_t assembler_begin(struct assembler *assembler)
{
    assembler->is_equivalent = true;
    return assembler_here(assembler);
}

/* The ABI lets a veneer change x16 on the way to any function. The jump is a ret,
 * since with BTI a br could only land on a function whose address is taken. */
static void emit_veneer(struct assembler *assembler, const struct far_jump *jump)
{
    land_branch(stubs_of(assembler), jump->displacement);
    assembler_add_point(assembler, jump->target, POINT_EQUIVALENT);
    assembler_load_address(assembler, X16, jump->target);
    emit(stubs_of(assembler), asm_ret(X16));
}

void assembler_end(struct assembler *assembler)
{
    array_each(jump, &assembler->out_of_line->far_jumps)
        emit_veneer(assembler, jump);
    assembler->out_of_line->far_jumps.count = 0;
}

void assembler_free(struct assembler *assembler)
{
    if (assembler->out_of_line)
        array_free(&assembler->out_of_line->far_jumps);
    free(TAKE(assembler->out_of_line));
}

/* A condition is the branch itself, with no distance. */
int assembler_condition_of(const struct instruction *branch)
{
    return (int)with_distance(word_at(branch->bytes), 0);
}

int assembler_opposite(int condition)
{
    return condition ^ (IS_B_COND((uint32_t)condition) ? 1 : 1 << 24);
}

/* A conditional branch reaches as little as 32 KiB, so the opposite one skips a jump. */
uint32_t assembler_branch(struct assembler *assembler, link_addr original, enum point_role role,
                          int condition)
{
    assembler_add_point(assembler, original, role);
    if (condition != ALWAYS)
        emit(stubs_of(assembler),
             with_distance((uint32_t)assembler_opposite(condition), 2 * (int64_t)WORD_SIZE));
    return (uint32_t)emit_forward(stubs_of(assembler), asm_b(0));
}

/* The tests change only x16 and the flags, which no function takes from its caller. So they can all
 * be made again, and are one point. */
uint32_t assembler_branch_unless(struct assembler *assembler, link_addr original,
                                 const struct watch_filter *filter)
{
    byte_array *stubs = stubs_of(assembler);
    unsigned argument = linkage_argument_register(filter->argument + 1);
    size_t tests = filter->value_count + (filter->bits != 0), passes[COUNT_OF(filter->values) + 1];
    assembler_add_point(assembler, original, POINT_DISPLACED);
    for (size_t i = 0; i < tests; i++) {
        bool is_value = i < filter->value_count;
        emit_constant(stubs, X16, is_value ? filter->values[i] : filter->bits);
        emit(stubs, (is_value ? asm_cmp_32 : asm_tst_32)(argument, X16));
        passes[i] = emit_forward(stubs, asm_b_cond(is_value ? IF_EQUAL : IF_NOT_EQUAL));
    }
    size_t fails = emit_forward(stubs, asm_b(0));
    for (size_t i = 0; i < tests; i++)
        land_branch(stubs, passes[i]);
    return (uint32_t)fails;
}

/* A window is one instruction, so no loop is worth a shorter branch or a place of its own. */
bool assembler_branch_back(struct assembler *assembler, link_addr original, int condition,
                           uint32_t offset)
{
    (void)assembler, (void)original, (void)condition, (void)offset;
    return false;
}

void assembler_align_like(struct assembler *assembler, link_addr original)
{
    (void)assembler, (void)original;
}

void assembler_aim_at_stub(struct assembler *assembler, uint32_t displacement, uint32_t offset)
{
    aim_branch(stubs_of(assembler), displacement, offset);
}

void assembler_aim_at_module(struct assembler *assembler, uint32_t displacement, link_addr target)
{
    if (!reach_is_direct(array_last(&assembler->plan->groups), target)) {
        array_push(&assembler->out_of_line->far_jumps, (struct far_jump){displacement, target});
        return;
    }
    aim_branch(stubs_of(assembler), displacement, target - assembler->plan->low);
    array_push(&assembler->plan->displacements, displacement);
}

static void jump_to_module(struct assembler *assembler, link_addr target)
{
    assembler_aim_at_module(assembler, (uint32_t)emit_forward(stubs_of(assembler), asm_b(0)),
                            target);
}

/* ldr, ldrsw or prfm, with the same register as its base. */
static void relocate_literal_load(struct assembler *assembler, uint32_t word, link_addr literal)
{
    const unsigned signed_word = 2, prefetch = 3;
    unsigned opcode = field(word, 30, 2), to = RD(word);
    if (opcode == prefetch || to == ZR) {
        emit(stubs_of(assembler), WORD_NOP);
        return;
    }
    assembler_load_address(assembler, to, literal);
    uint32_t load = asm_ldr(opcode == 1 ? WIDTH_64 : WIDTH_32, to, to, 0);
    emit(stubs_of(assembler), opcode == signed_word ? with_field(load, 22, 2, signed_word) : load);
}

void assembler_relocate(struct assembler *assembler, const struct instruction *instruction)
{
    const uint32_t links = 1U << 21; /* The bit in which blr and br differ. */
    uint32_t word = word_at(instruction->bytes);
    assembler_add_point(assembler, instruction->address, POINT_DISPLACED);
    if (flow_is_call(instruction->form.flow))
        assembler_load_address(assembler, X30, instruction->end);

    if (assembler->in_call) /* The jump of a PLT entry is its whole group of instructions. */
        jump_to_module(assembler, instruction->address);
    else if (IS_BL(word))
        jump_to_module(assembler, instruction->target);
    else if (IS_BLR(word))
        emit(stubs_of(assembler), word & ~links);
    else if (IS_ADRP(word))
        assembler_load_page(assembler, RD(word), adrp_page(word, instruction->address));
    else if (IS_ADR(word) && RD(word) != ZR)
        assembler_load_address(assembler, RD(word), instruction->target);
    else if (IS_LOAD_LITERAL(word))
        relocate_literal_load(assembler, word, instruction->target);
    else
        emit(stubs_of(assembler), word);
}

struct payload payload_of_operand(const struct instruction *jump)
{
    return payload_of_register(jump->form.source);
}

struct payload payload_of_register(unsigned number)
{
    return (struct payload){.is_register = true, .number = (uint8_t)number};
}

struct payload payload_of_slot(link_addr slot)
{
    return (struct payload){.slot = slot};
}

struct payload payload_of_probed(void)
{
    return (struct payload){.is_probed = true};
}
