/* What test programs must do in another way on each machine. Whole files of assembly are in folders
 * that are named after their machine. */
#pragma once

#ifdef __aarch64__
#define BY_MACHINE(x86_64, aarch64) aarch64
#else
#define BY_MACHINE(x86_64, aarch64) x86_64
#endif

/* The registers in the ucontext_t at `context`. */
#define CONTEXT_OF(context) (((ucontext_t *)(context))->uc_mcontext)
#define CONTEXT_PC(context) CONTEXT_OF(context).BY_MACHINE(gregs[REG_RIP], pc)
#define CONTEXT_SP(context) CONTEXT_OF(context).BY_MACHINE(gregs[REG_RSP], sp)
#define CONTEXT_ARGUMENT(context) CONTEXT_OF(context).BY_MACHINE(gregs[REG_RDI], regs[0])

/* The instruction itself, in the place of the call. */
static inline __attribute__((always_inline)) long bare_syscall(long number, long first, long second)
{
#ifdef __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1) : "memory");
    return x0;
#else
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
    return number;
#endif
}

static inline __attribute__((always_inline)) unsigned long read_counter(void)
{
#ifdef __aarch64__
    unsigned long count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#else
    return __builtin_ia32_rdtsc();
#endif
}
