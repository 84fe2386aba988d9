#include "arch/continuation.h"

/* As continuation_code.S reads it. */
union frame {
    struct continuation_frame opaque;
    struct fields {
        uint64_t number, counter, counted, buffers, buffer_count, last_flags;
        uint64_t result, arguments[6], flags, pc, sp;
    } fields;
};

_Static_assert(sizeof(struct fields) == sizeof(struct continuation_frame), "the frame's size");

bool continuation_can_return(const struct registers *program, memory_reader *read, void *context)
{
    (void)program, (void)read, (void)context;
    return true;
}

struct continuation_frame continuation_frame_build(const struct registers *program, uint64_t done,
                                                   const struct remainder *remainder,
                                                   target_addr address)
{
    struct fields fields = {
        .number = (uint64_t)remainder->call.number,
        .counter = remainder->counter ?: address + offsetof(struct fields, result),
        .counted = remainder->counter ? remainder->counted : done,
        .buffers = remainder->buffers,
        .buffer_count = remainder->buffer_count,
        .last_flags = remainder->last_flags,
        .result = done,
        .flags = program->machine.eflags,
        .pc = program->machine.rip,
        .sp = program->machine.rsp,
    };
    for (unsigned i = 0; i < COUNT_OF(fields.arguments); i++)
        fields.arguments[i] = registers_syscall_argument(program, i);
    return (union frame){.fields = fields}.opaque;
}

void continuation_enter(struct registers *registers, target_addr code, target_addr frame)
{
    registers->machine.rip = code;
    registers->machine.rsp = frame;
}

void continuation_frame_origin(const struct continuation_frame *frame, target_addr *pc,
                               target_addr *sp)
{
    struct fields fields = (union frame){*frame}.fields;
    *pc = fields.pc;
    *sp = fields.sp;
}
