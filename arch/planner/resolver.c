/* A data-flow analysis. Before each instruction, each register and each word of the frame has a set
 * of constants that it may hold. The sets grow until nothing changes. */
#include "arch/resolver.h"

#include "arch/planner/backend/decode.h"
#include "base/memory.h"

#define MAX_RESOLVER_SIZE 4096

/* Unoptimized code keeps its variables just below the frame pointer, or just above the stack
 * pointer. So many words are followed in each place. */
#define FRAME_WORDS 16
#define BELOW_FP REGISTER_COUNT
#define ABOVE_SP (BELOW_FP + FRAME_WORDS)
#define PLACE_COUNT (ABOVE_SP + FRAME_WORDS)

/* A bit for each constant met so far, and one for any other value. */
typedef uint64_t value_set;
#define MAX_CONSTANTS 63
#define UNKNOWN (UINT64_C(1) << MAX_CONSTANTS)

struct state {
    value_set places[PLACE_COUNT];
};

struct analysis {
    const struct resolver *resolver;
    struct state *before; /* By offset in the code. */
    ARRAY(size_t) pending;
    address_array constants;
    value_set returned;
};

static value_set set_of(struct analysis *analysis, link_addr constant)
{
    size_t i = 0;
    while (i < analysis->constants.count && analysis->constants.items[i] != constant)
        i++;
    if (!constant || i == MAX_CONSTANTS)
        return UNKNOWN;
    if (i == analysis->constants.count)
        array_push(&analysis->constants, constant);
    return UINT64_C(1) << i;
}

static void flow_to(struct analysis *analysis, link_addr address, const struct state *state)
{
    size_t offset = address - analysis->resolver->address;
    if (offset >= analysis->resolver->size) {
        analysis->returned |= UNKNOWN;
        return;
    }
    bool grew = false;
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        grew |= (state->places[i] & ~analysis->before[offset].places[i]) != 0;
        analysis->before[offset].places[i] |= state->places[i];
    }
    if (grew)
        array_push(&analysis->pending, offset);
}

/* The word of the frame that is the memory operand, or NULL. */
static value_set *frame_word(struct state *state, const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    bool is_above = form->base == REGISTER_SP;
    uint64_t distance = is_above ? instruction->target : -instruction->target - sizeof(target_addr);
    if (!form->has_memory || (!is_above && form->base != REGISTER_FP) ||
        form->index != REGISTER_NONE || distance % sizeof(target_addr) ||
        distance / sizeof(target_addr) >= FRAME_WORDS)
        return NULL;
    return &state->places[(is_above ? ABOVE_SP : BELOW_FP) + distance / sizeof(target_addr)];
}

static value_set source_of(struct analysis *analysis, struct state *state,
                           const struct instruction *move)
{
    const struct resolver *resolver = analysis->resolver;
    if (move->form.source < REGISTER_COUNT)
        return state->places[move->form.source];
    if (move->form.base == REGISTER_PC)
        return set_of(analysis, resolver->constant_at(resolver->context, move->target));
    const value_set *word = frame_word(state, move);
    return word ? *word : UNKNOWN;
}

static void apply(struct analysis *analysis, struct state *state,
                  const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    uint32_t alternatives;
    value_set value = UNKNOWN;
    if (decode_copies(instruction, &alternatives))
        value = source_of(analysis, state, instruction);
    else if (form->operation == OPERATION_CONSTANT ||
             (form->operation == OPERATION_ADDRESS && form->is_relative))
        value = set_of(analysis, instruction->target);

    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        value |= alternatives >> i & 1 ? state->places[i] : 0;

    value_set *word = frame_word(state, instruction);
    if (word)
        *word = value;
    uint32_t clobbered = flow_is_call(form->flow) ? ~CALLEE_SAVED_REGISTERS : 0;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (form_writes(form, i) || clobbered >> i & 1)
            state->places[i] = value;
    for (unsigned i = 0; i < FRAME_WORDS && !clobbered && form_writes(form, REGISTER_SP); i++)
        state->places[ABOVE_SP + i] = UNKNOWN;
}

static void step(struct analysis *analysis, struct decoder *decoder, size_t offset)
{
    const struct resolver *resolver = analysis->resolver;
    struct instruction instruction;
    struct code_segment whole = {resolver->address, resolver->size, .bytes = resolver->bytes};
    if (!decode_in_segment(decoder, &whole, whole.size - offset, whole.address + offset,
                           &instruction) ||
        instruction.form.flow == FLOW_INDIRECT_JUMP) {
        analysis->returned |= UNKNOWN;
        return;
    }
    struct state state = analysis->before[offset];
    enum flow flow = instruction.form.flow;
    apply(analysis, &state, &instruction);
    if (flow == FLOW_RETURN)
        analysis->returned |= state.places[REGISTER_RESULT];
    if (flow_is_direct_jump(flow))
        flow_to(analysis, instruction.target, &state);
    /* A call that ends the function is one that does not return. */
    if (flow_runs_on(flow) &&
        !(flow_is_call(flow) && instruction.end == resolver->address + resolver->size))
        flow_to(analysis, instruction.end, &state);
}

bool resolver_find_choices(const struct resolver *resolver, address_array *choices)
{
    if (resolver->size > MAX_RESOLVER_SIZE)
        return false;
    AUTO_FREE struct state *before = memory_alloc(resolver->size, sizeof *before);
    struct analysis analysis = {.resolver = resolver, .before = before};
    struct state first;
    for (size_t i = 0; i < PLACE_COUNT; i++)
        first.places[i] = UNKNOWN;
    flow_to(&analysis, resolver->address, &first);

    struct decoder *decoder = decoder_new(0);
    while (analysis.pending.count)
        step(&analysis, decoder, analysis.pending.items[--analysis.pending.count]);
    decoder_free(decoder);
    for (size_t i = 0; i < analysis.constants.count; i++)
        if (analysis.returned >> i & 1)
            array_push(choices, analysis.constants.items[i]);
    array_free(&analysis.pending);
    array_free(&analysis.constants);
    return analysis.returned && !(analysis.returned & UNKNOWN);
}
