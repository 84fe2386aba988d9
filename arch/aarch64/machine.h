/* arm64's values for what arch/machine.h lists and explains. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <ucontext.h>

/* As registers.c shows them, which is not always as the kernel does. */
struct registers {
    struct user_regs_struct machine;
    uint64_t thread_pointer, ring;
    int64_t syscall;
    uint64_t first_argument; /* Of that call. Its result takes the same register. */
};

/* A thread's entry in the ring directory. */
struct ring_binding {
    uint64_t thread_pointer, ring; /* There is no entry while `ring` is 0. */
    uint32_t slot;
    bool is_listed; /* The slot is the thread's. */
    bool is_lent;   /* To a vfork child. */
    struct ring_binding *prev, *next;
};

struct stop_history {
    /* Of the present stop. */
    struct registers fetched;
    int kernel_syscall;
    uint64_t kernel_argument;
    uint8_t syscall_stop; /* PTRACE_SYSCALL_INFO_ENTRY or _EXIT, or else _NONE. */

    /* The call that the thread was last left in, while it may not have moved, and the first
     * argument that the kernel had then. */
    struct registers left;
    bool is_left;
    uint64_t left_kernel_argument;

    bool is_blind; /* Its code cannot be read. */

    /* A handler has interrupted a call. Its return looks like that call's own end. */
    bool signal_finds_call;
    unsigned calls_watched;
    bool has_returned; /* From such a handler, and no call has begun since. */

    struct ring_binding binding;
};

#define DWARF_REGISTER_COUNT 33
#define DWARF_FRAME_POINTER 29
#define DWARF_STACK_POINTER 31
#define DWARF_PC 32
#define DWARF_CALLEE_SAVED 0xbff80000 /* x19 to x29, and sp */
#define VECTOR_REGISTER_SET NT_FPREGSET

#define REGISTER_COUNT 32
#define REGISTER_SP 31
#define REGISTER_FP 29
#define REGISTER_RESULT 0
#define REGISTER_FIRST_ARGUMENT 0
#define REGISTER_SECOND_ARGUMENT 1
#define REGISTER_THIRD_ARGUMENT 2
#define REGISTER_SYSCALL_NUMBER 8
#define ARGUMENT_REGISTERS 0xffU
#define CALLEE_SAVED_REGISTERS 0xbff80000U
#define RING_REGISTER_NAME "thread pointer"

#define CALL_STACK_BYTES 0

/* The ABI has none, but Go keeps its caller's frame pointer just below the stack pointer. */
#define RED_ZONE 16

/* The size of a sequence's frame: see runtime.h. */
#define EVENT_STACK_BIAS 160
#define LEAN_STACK_BIAS EVENT_STACK_BIAS

#define MACHINE_FORM_FIELDS                                                                        \
    uint8_t access_size;   /* Of one register's part of the memory operand. */                     \
    uint8_t first, second; /* The general registers that it loads or stores. */                    \
    int16_t step;          /* What it adds to its base register. */

#define MACHINE_LOG_FIELDS                                                                         \
    uint8_t kind;                                                                                  \
    bool fetches;                                                                                  \
    uint16_t committed_at; /* From this offset in the sequence on, its event stands. */            \
    uint32_t id;           /* Of its event, or the number of its counter. */

#define MACHINE_PAYLOAD_FIELDS                                                                     \
    bool is_register, is_probed;                                                                   \
    uint8_t number;

#define INSTRUCTION_MAX_SIZE 4
#define RETURN_SIZE 4
#define BREAKPOINT_SIZE 0
#define BREAKPOINT_CODE TRAP_BRKPT
#define SYSCALL_SIZE 4
#define MAX_CALL_SIZE 4
#define JUMP_PATCH_SIZE 4
#define PATCH_MAX_SIZE 4
#define PLAN_REACH UINT64_C(0x7ff0000)
#define STUB_GROUP_SPAN (PLAN_REACH / 8)
#define MAX_STUB_GROUPS 16
#define STUB_GROUP_MARGIN (UINT64_C(1) << 20) /* As far as a conditional branch. */
#define STUB_REFERENCE_DISTANCE (UINT64_C(1) << 30)
#define INSTRUCTIONS_COME_IN_GROUPS true

#define ELF_MACHINE EM_AARCH64
#define LLVM_OMITS_PARAMETERS true

/* The frame is a siginfo_t, and then a ucontext_t. */
#define SIGNAL_FRAME_FIELD(field) (sizeof(siginfo_t) + offsetof(ucontext_t, field))
#define SIGNAL_FRAME_PC SIGNAL_FRAME_FIELD(uc_mcontext.pc)
#define SIGNAL_FRAME_ALTERNATE_STACK SIGNAL_FRAME_FIELD(uc_stack)
#define SAVED_CONTEXT_MAX_SIZE 272
#define SYSCALL_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define RSEQ_SIGNATURE 0xd428bc00
#define TICKS_CLOCK_SOURCE "arch_sys_counter"

enum {
    NO_SYSCALL_alarm = -16,
    NO_SYSCALL_epoll_wait,
    NO_SYSCALL_fork,
    NO_SYSCALL_getdents,
    NO_SYSCALL_pause,
    NO_SYSCALL_poll,
    NO_SYSCALL_select,
    NO_SYSCALL_vfork,
};
#define LEGACY_SYSCALL(name) NO_SYSCALL_##name

#define RING_DIRECTORY_SIZE 0x220000
#define SANITIZER_LOW_END (UINT64_C(8) << 30)

#define CONTINUATION_CODE_SIZE 128
#define CONTINUATION_FRAME_WORDS 14
#define REMOTE_CODE_SIZE 256

/* The guarded control stack. */
#define SHADOW_STACK_PROPERTY GNU_PROPERTY_AARCH64_FEATURE_1_AND
#define SHADOW_STACK_PROPERTY_BIT (1U << 2)

/* xpaclri takes the signature out of x30, and is a nop on a processor that makes none. */
static inline uint64_t machine_return_address(uint64_t word)
{
    register uint64_t link __asm__("x30") = word;
    __asm__("hint #7" : "+r"(link));
    return link;
}
