#include "arch/continuation.h"

#include "arch/aarch64/registers.h"

#define ADDRESS_BITS 52

/* As continuation_code.S reads it. */
union frame {
    struct continuation_frame opaque;
    struct fields {
        uint64_t first_argument, counter, counted, buffers, buffer_count;
        uint64_t result, other_arguments[5];
        uint64_t pc : ADDRESS_BITS, number : 64 - ADDRESS_BITS;
        uint64_t sp, last_flags;
    } fields;
};

_Static_assert(sizeof(struct fields) == sizeof(struct continuation_frame), "the frame's size");

/* A system call keeps every register, so code around one may have a value in any. */
bool continuation_can_return(const struct registers *program, memory_reader *read, void *context)
{
    return registers_find_dead(program->machine.pc, read, context) == X17;
}

struct continuation_frame continuation_frame_build(const struct registers *program, uint64_t done,
                                                   const struct remainder *remainder,
                                                   target_addr address)
{
    struct fields fields = {
        .first_argument = remainder->call.arguments[0],
        .counter = remainder->counter ?: address + offsetof(struct fields, result),
        .counted = remainder->counter ? remainder->counted : done,
        .buffers = remainder->buffers,
        .buffer_count = remainder->buffer_count,
        .result = done,
        .pc = program->machine.pc,
        .number = program->machine.regs[X8],
        .sp = program->machine.sp,
        .last_flags = remainder->last_flags,
    };
    memcpy(fields.other_arguments, &program->machine.regs[X1], sizeof fields.other_arguments);
    return (union frame){.fields = fields}.opaque;
}

void continuation_enter(struct registers *registers, target_addr code, target_addr frame)
{
    registers_set_pc(registers, code);
    registers->machine.sp = frame;
}

void continuation_frame_origin(const struct continuation_frame *frame, target_addr *pc,
                               target_addr *sp)
{
    struct fields fields = (union frame){*frame}.fields;
    *pc = fields.pc;
    *sp = fields.sp;
}
