/* x86-64's values for what arch/machine.h lists and explains. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <ucontext.h>

struct registers {
    struct user_regs_struct machine;
};

/* The kernel shows all that there is to know. */
struct stop_history {
    char unused;
};

#define DWARF_REGISTER_COUNT 17
#define DWARF_FRAME_POINTER 6
#define DWARF_STACK_POINTER 7
#define DWARF_PC 16
#define DWARF_CALLEE_SAVED 0xf0c8 /* rbx, rbp, rsp and r12 to r15 */
#define VECTOR_REGISTER_SET NT_X86_XSTATE

#define REGISTER_COUNT 32 /* With those of APX. */
#define REGISTER_SP 4
#define REGISTER_FP 5
#define REGISTER_RESULT 0
#define REGISTER_FIRST_ARGUMENT 7
#define REGISTER_SECOND_ARGUMENT 6
#define REGISTER_THIRD_ARGUMENT 2
#define REGISTER_SYSCALL_NUMBER 0
#define ARGUMENT_REGISTERS 0x3c6U      /* rcx, rdx, rsi, rdi, r8 and r9 */
#define CALLEE_SAVED_REGISTERS 0xf038U /* rbx, rsp, rbp and r12 to r15 */
#define RING_REGISTER_NAME "segment register"

#define CALL_STACK_BYTES 8
#define RED_ZONE 128

/* A log sequence steps over the red zone, and makes room to save four registers. */
#define EVENT_STACK_BIAS (RED_ZONE + 4 * 8)
#define LEAN_STACK_BIAS 8

#define MACHINE_FORM_FIELDS                                                                        \
    uint8_t opcode_at, modrm_at;                                                                   \
    uint8_t displacement_at, displacement_size; /* Of the memory operand, or of a direct branch.   \
                                                 */

#define MACHINE_LOG_FIELDS                                                                         \
    uint8_t kind, timed, small_stack, in_call, push_size, lean;                                    \
    uint16_t fetch_size : 15, saves_all : 1;

#define MACHINE_PAYLOAD_FIELDS struct encoded fetch; /* It pushes the payload. */

#define INSTRUCTION_MAX_SIZE 15
#define RETURN_SIZE 1
#define BREAKPOINT_SIZE 1
#define BREAKPOINT_CODE SI_KERNEL
#define SYSCALL_SIZE 2
#define MAX_CALL_SIZE 8
#define JUMP_PATCH_SIZE 5
#define PATCH_MAX_SIZE 6
#define PLAN_REACH UINT64_C(0x7fff0000)
#define STUB_GROUP_SPAN (PLAN_REACH / 2)
#define MAX_STUB_GROUPS 1
#define STUB_GROUP_MARGIN (PLAN_REACH / 8)
#define STUB_REFERENCE_DISTANCE STUB_GROUP_MARGIN
#define INSTRUCTIONS_COME_IN_GROUPS false

#define ELF_MACHINE EM_X86_64
#define LLVM_OMITS_PARAMETERS false

/* The frame is the handler's return address, and then a ucontext_t. */
#define SIGNAL_FRAME_FIELD(field) (CALL_STACK_BYTES + offsetof(ucontext_t, field))
#define SIGNAL_FRAME_PC SIGNAL_FRAME_FIELD(uc_mcontext.gregs[REG_RIP])
#define SIGNAL_FRAME_ALTERNATE_STACK SIGNAL_FRAME_FIELD(uc_stack)
#define SAVED_CONTEXT_MAX_SIZE 160
#define LEGACY_SYSCALL(name) SYS_##name
#define SYSCALL_AUDIT_ARCH AUDIT_ARCH_X86_64
#define RSEQ_SIGNATURE 0x53053053
#define TICKS_CLOCK_SOURCE "tsc"

#define CONTINUATION_CODE_SIZE 128
#define CONTINUATION_FRAME_WORDS 16
#define REMOTE_CODE_SIZE 256
#define RING_DIRECTORY_SIZE 0
#define SANITIZER_LOW_END 0

#define SHADOW_STACK_PROPERTY GNU_PROPERTY_X86_FEATURE_1_AND
#define SHADOW_STACK_PROPERTY_BIT GNU_PROPERTY_X86_FEATURE_1_SHSTK

static inline uint64_t machine_return_address(uint64_t word)
{
    return word;
}
