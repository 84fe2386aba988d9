#include "arch/abi.h"

#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#define MOVE_TO_EAX 0xb8

/* A wrapper loads the number, and at most the call's arguments, before it makes the call. */
#define MAX_WRAPPER_BYTES 48

static const struct abi NATIVE = {.word_size = 8,
                                  .faccessat = SYS_faccessat,
                                  .execve = SYS_execve,
                                  .get_robust_list = SYS_get_robust_list,
                                  .readlinkat = SYS_readlinkat,
                                  .set_robust_list = SYS_set_robust_list};

/* <asm/unistd_32.h> has these, but cannot be included beside the native numbers. */
static const struct abi I386 = {.word_size = 4,
                                .faccessat = 307,
                                .execve = 11,
                                .get_robust_list = 312,
                                .readlinkat = 305,
                                .set_robust_list = 311};

const struct abi *abi_of(const struct registers *registers)
{
    return registers_are_native(registers) ? &NATIVE : &I386;
}

void abi_replace_call(struct registers *registers, struct abi_call call)
{
    struct user_regs_struct *machine = &registers->machine;
    unsigned long long *i386[ABI_MAX_ARGUMENTS] = {&machine->rbx, &machine->rcx, &machine->rdx,
                                                   &machine->rsi};
    machine->orig_rax = (uint64_t)call.number;
    for (unsigned i = 0; i < ABI_MAX_ARGUMENTS; i++)
        if (registers_are_native(registers))
            registers_set_syscall_argument(registers, i, call.arguments[i]);
        else
            *i386[i] = call.arguments[i];
}

const uint8_t *abi_find_call(const uint8_t *code, const uint8_t *end, long number)
{
    static const uint8_t SYSCALL[SYSCALL_SIZE] = {0x0f, 0x05};
    const uint8_t load[] = {MOVE_TO_EAX, (uint8_t)number, (uint8_t)(number >> 8), 0, 0};
    for (; (code = memmem(code, (size_t)(end - code), load, sizeof load)); code++)
        if (memmem(code, MIN((size_t)(end - code), MAX_WRAPPER_BYTES), SYSCALL, sizeof SYSCALL))
            return code;
    return NULL;
}
