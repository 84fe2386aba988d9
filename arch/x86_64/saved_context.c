#include "arch/saved_context.h"

#include <string.h>

#include "arch/signal_frame.h"

/* The word after the flags holds cs, gs, fs and ss, which are the same in every 64-bit thread. */
static const uint64_t SELECTORS = UINT64_C(0x002b000000000033);

/* Bit 1 and the interrupt flag are always set in user code, and these others never. */
#define FLAGS_SET UINT64_C(0x202)
#define FLAGS_CLEAR UINT64_C(0xffffffffffc08028)

/* A signal frame has the floating-point state this far after its ucontext_t. The C library keeps
 * that of its own contexts elsewhere. */
#define FLOATING_POINT_OFFSET 448
#define MAX_UC_FLAGS 0xff

#define AT(name) offsetof(struct user_regs_struct, name)
static const uint8_t PLACES[] = {
    [REG_R8] = AT(r8),   [REG_R9] = AT(r9),      [REG_R10] = AT(r10), [REG_R11] = AT(r11),
    [REG_R12] = AT(r12), [REG_R13] = AT(r13),    [REG_R14] = AT(r14), [REG_R15] = AT(r15),
    [REG_RDI] = AT(rdi), [REG_RSI] = AT(rsi),    [REG_RBP] = AT(rbp), [REG_RBX] = AT(rbx),
    [REG_RDX] = AT(rdx), [REG_RAX] = AT(rax),    [REG_RCX] = AT(rcx), [REG_RSP] = AT(rsp),
    [REG_RIP] = AT(rip), [REG_EFL] = AT(eflags),
};
_Static_assert(COUNT_OF(PLACES) * sizeof(greg_t) <= SAVED_CONTEXT_MAX_SIZE, "the registers fit");

target_addr saved_context_in_frame(target_addr frame)
{
    return frame + SIGNAL_FRAME_FIELD(uc_mcontext);
}

target_addr saved_context_search(const uint8_t *bytes, size_t size, target_addr address,
                                 size_t *offset)
{
    const uint64_t *words = (const uint64_t *)bytes;
    for (size_t i = *offset / sizeof *words; i < size / sizeof *words; i++)
        if (words[i] == SELECTORS) {
            *offset = (i + 1) * sizeof *words;
            return address + (i - REG_CSGSFS) * sizeof *words;
        }
    return 0;
}

/* The stack below a handler that has returned gets reused piece by piece. If the start of the frame
 * is gone, some of its registers may be the program's variables by now. */
static bool is_overwritten_frame(target_addr address, memory_reader *read, void *reader_context)
{
    ucontext_t frame;
    target_addr start = address - offsetof(ucontext_t, uc_mcontext);
    return read(reader_context, start, &frame, offsetof(ucontext_t, uc_sigmask)) &&
           (target_addr)frame.uc_mcontext.fpregs - start == FLOATING_POINT_OFFSET &&
           (!frame.uc_flags || frame.uc_flags > MAX_UC_FLAGS || frame.uc_link);
}

bool saved_context_read(target_addr address, memory_reader *read, void *reader_context,
                        struct registers *out)
{
    uint64_t words[REG_CSGSFS + 1];
    if (!read(reader_context, address, words, sizeof words) || words[REG_CSGSFS] != SELECTORS ||
        (words[REG_EFL] & (FLAGS_SET | FLAGS_CLEAR)) != FLAGS_SET ||
        is_overwritten_frame(address, read, reader_context))
        return false;
    *out = (struct registers){0};
    for (size_t i = 0; i < COUNT_OF(PLACES); i++)
        memcpy((uint8_t *)&out->machine + PLACES[i], &words[i], sizeof *words);
    return true;
}

struct saved_context saved_context_build(const struct registers *registers)
{
    struct saved_context context = {.size = COUNT_OF(PLACES) * sizeof(greg_t)};
    for (size_t i = 0; i < COUNT_OF(PLACES); i++)
        memcpy(context.bytes + i * sizeof(greg_t), (const uint8_t *)&registers->machine + PLACES[i],
               sizeof(greg_t));
    return context;
}
