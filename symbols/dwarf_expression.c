#include "symbols/dwarf_expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16

struct stack {
    uint64_t items[MAX_DEPTH];
    size_t depth;
};

static bool push(struct stack *stack, uint64_t value)
{
    if (stack->depth == MAX_DEPTH)
        return false;
    stack->items[stack->depth++] = value;
    return true;
}

static bool pop(struct stack *stack, uint64_t *value)
{
    if (!stack->depth)
        return false;
    *value = stack->items[--stack->depth];
    return true;
}

static bool push_register(struct stack *stack, const struct frame_registers *registers,
                          uint64_t number, uint64_t offset)
{
    return frame_knows(registers, number) && push(stack, registers->values[number] + offset);
}

static bool push_combined(struct stack *stack, uint8_t operation, uint64_t left, uint64_t right)
{
    switch (operation) {
    case DW_OP_plus:
        return push(stack, left + right);
    case DW_OP_minus:
        return push(stack, left - right);
    case DW_OP_mul:
        return push(stack, left * right);
    case DW_OP_and:
        return push(stack, left & right);
    case DW_OP_or:
        return push(stack, left | right);
    case DW_OP_shl:
        return push(stack, right < 64 ? left << right : 0);
    case DW_OP_shr:
        return push(stack, right < 64 ? left >> right : 0);
    case DW_OP_ge:
        return push(stack, (int64_t)left >= (int64_t)right);
    case DW_OP_lt:
        return push(stack, (int64_t)left < (int64_t)right);
    default:
        return false;
    }
}

static bool run(struct stack *stack, const Dwarf_Op *operation,
                const struct dwarf_operands *operands)
{
    uint64_t top, other;
    switch (operation->atom) {
    case DW_OP_call_frame_cfa:
        return push(stack, operands->cfa);
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(stack, (uint64_t)operation->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(stack, operation->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(stack, operands->registers, (uint64_t)operation->atom - DW_OP_breg0,
                             operation->number);
    case DW_OP_bregx:
        return push_register(stack, operands->registers, operation->number, operation->number2);
    case DW_OP_regx:
        return push_register(stack, operands->registers, operation->number, 0);
    case DW_OP_plus_uconst:
        return pop(stack, &top) && push(stack, top + operation->number);
    case DW_OP_deref:
        return pop(stack, &top) && operands->read(operands->context, top, &other, sizeof other) &&
               push(stack, other);
    case DW_OP_dup:
        return pop(stack, &top) && push(stack, top) && push(stack, top);
    case DW_OP_drop:
        return pop(stack, &top);
    case DW_OP_stack_value:
        return true;
    default:
        return pop(stack, &top) && pop(stack, &other) &&
               push_combined(stack, operation->atom, other, top);
    }
}

bool dwarf_expression_value(const Dwarf_Op *operations, size_t count,
                            const struct dwarf_operands *operands, uint64_t *out)
{
    struct stack stack;
    stack.depth = 0;
    for (size_t i = 0; i < count; i++)
        if (!run(&stack, &operations[i], operands))
            return false;
    return pop(&stack, out);
}

bool dwarf_expression_content(const Dwarf_Op *operations, size_t count,
                              const struct dwarf_operands *operands, uint64_t *out)
{
    if (!dwarf_expression_value(operations, count, operands, out))
        return false;
    uint8_t last = operations[count - 1].atom;
    bool is_address = last != DW_OP_stack_value && last != DW_OP_regx;
    return !is_address || operands->read(operands->context, *out, out, sizeof *out);
}
