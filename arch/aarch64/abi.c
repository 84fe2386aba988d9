#include "arch/abi.h"

#include "arch/aarch64/emit.h"
#include "arch/aarch64/registers.h"

/* A compiler may load the number at the very start of a wrapper, long before the call. */
#define MAX_WRAPPER_BYTES 256
#define IS_64_BIT (1U << 31)

static const struct abi NATIVE = {.word_size = 8,
                                  .execve = SYS_execve,
                                  .faccessat = SYS_faccessat,
                                  .get_robust_list = SYS_get_robust_list,
                                  .readlinkat = SYS_readlinkat,
                                  .set_robust_list = SYS_set_robust_list};

/* No header of this machine has these. */
static const struct abi ARM = {.word_size = 4,
                               .execve = 11,
                               .faccessat = 334,
                               .get_robust_list = 339,
                               .readlinkat = 332,
                               .set_robust_list = 338};

const struct abi *abi_of(const struct registers *registers)
{
    return registers_are_native(registers) ? &NATIVE : &ARM;
}

void abi_replace_call(struct registers *registers, struct abi_call call)
{
    registers->syscall = call.number;
    for (unsigned i = 0; i < ABI_MAX_ARGUMENTS; i++)
        registers_set_syscall_argument(registers, i, call.arguments[i]);
}

const uint8_t *abi_find_call(const uint8_t *code, const uint8_t *end, long number)
{
    uint32_t load = asm_movz(X8, (uint64_t)number, 0);
    for (code += -(uintptr_t)code % WORD_SIZE; code + WORD_SIZE <= end; code += WORD_SIZE) {
        if ((word_at(code) | IS_64_BIT) != load)
            continue;
        for (const uint8_t *at = code; at + WORD_SIZE <= end && at < code + MAX_WRAPPER_BYTES;
             at += WORD_SIZE)
            if (word_at(at) == WORD_SVC)
                return code;
    }
    return NULL;
}
