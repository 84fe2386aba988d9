/* A context's address is that of its x0. After the general registers come records, and the first is
 * always that of the vector registers. Its header is what a search looks for. */
#include "arch/saved_context.h"

#include "arch/aarch64/registers.h"

#define CONTEXT_AT offsetof(ucontext_t, uc_mcontext.regs)
#define RECORDS_AT offsetof(ucontext_t, uc_mcontext.__reserved)

static const uint64_t FIRST_HEADER = (uint64_t)sizeof(struct fpsimd_context) << 32 | FPSIMD_MAGIC;

/* The bits of pstate that say in which mode the code runs, and which exceptions are masked. */
#define STATE_NEVER_IN_USER_CODE 0x3dfU

_Static_assert(sizeof(struct user_regs_struct) == SAVED_CONTEXT_MAX_SIZE, "the registers fit");

target_addr saved_context_in_frame(target_addr frame)
{
    return frame + SIGNAL_FRAME_FIELD(uc_mcontext.regs);
}

target_addr saved_context_search(const uint8_t *bytes, size_t size, target_addr address,
                                 size_t *offset)
{
    const uint64_t *words = (const uint64_t *)bytes;
    for (size_t i = *offset / sizeof *words; i < size / sizeof *words; i++)
        if (words[i] == FIRST_HEADER) {
            *offset = (i + 1) * sizeof *words;
            return address + i * sizeof *words - (RECORDS_AT - CONTEXT_AT);
        }
    return 0;
}

/* The stack below a handler that has returned gets reused piece by piece. If the start of the frame
 * is gone, some of its registers may be the program's variables by now. */
bool saved_context_read(target_addr address, memory_reader *read, void *reader_context,
                        struct registers *out)
{
    ucontext_t frame;
    if (!read(reader_context, address - CONTEXT_AT, &frame, RECORDS_AT + sizeof FIRST_HEADER) ||
        memcmp(frame.uc_mcontext.__reserved, &FIRST_HEADER, sizeof FIRST_HEADER) != 0 ||
        frame.uc_mcontext.pstate & STATE_NEVER_IN_USER_CODE || frame.uc_flags || frame.uc_link)
        return false;
    *out = (struct registers){.syscall = -1};
    memcpy(&out->machine, (const uint8_t *)&frame + CONTEXT_AT, sizeof out->machine);
    return true;
}

struct saved_context saved_context_build(const struct registers *registers)
{
    struct saved_context context = {.size = sizeof registers->machine};
    memcpy(context.bytes, &registers->machine, sizeof registers->machine);
    return context;
}
