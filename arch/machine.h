/* The facts of a machine that are needed at compile time. GNUmakefile points MACHINE_HEADER at
 * arch/ARCH/machine.h, which defines all that is listed here. Whatever else differs between
 * machines is a function, declared in one of the other headers of arch/.
 *
 * Registers
 *   struct registers          A thread's registers. Only arch/ looks inside.
 *   struct stop_history       What must be kept from one stop of a thread to the next, to make
 *                             sense of its registers. Likewise. It starts as zeros.
 *   DWARF_REGISTER_COUNT      How many registers an unwinder follows, by DWARF number. At most 63.
 *   DWARF_PC, DWARF_STACK_POINTER, DWARF_FRAME_POINTER    The numbers of these three.
 *   DWARF_CALLEE_SAVED        A bit for each number whose register a call preserves.
 *   VECTOR_REGISTER_SET       The NT_ number by which PTRACE_GETREGSET gives the vector registers.
 *   REGISTER_COUNT            How many general registers instructions can name. At most 32.
 *   REGISTER_SP, REGISTER_FP, REGISTER_RESULT, REGISTER_FIRST_ARGUMENT, REGISTER_SECOND_ARGUMENT,
 *   REGISTER_THIRD_ARGUMENT, REGISTER_SYSCALL_NUMBER    These, as instructions number them.
 *   ARGUMENT_REGISTERS, CALLEE_SAVED_REGISTERS          A bit for each of those numbers.
 *   RING_REGISTER_NAME        For messages: the register by which stubs find a thread's ring.
 *
 * The stack
 *   CALL_STACK_BYTES          How far a call instruction lowers the stack pointer.
 *   machine_return_address(word)    The address in a word that a function has saved to return by.
 *   RED_ZONE                  The bytes below the stack pointer that a function may use freely.
 *   EVENT_STACK_BIAS          How far below the program's stack pointer the one in an event is,
 *                             outside Go.
 *   LEAN_STACK_BIAS           The same for an EVENT_CALL with CALL_IS_LEAN.
 *
 * Instructions
 *   INSTRUCTION_MAX_SIZE      The size of the longest.
 *   RETURN_SIZE               That of a plain return.
 *   MACHINE_FORM_FIELDS       The fields of an instruction's form that only this machine reads.
 *   MACHINE_LOG_FIELDS, MACHINE_PAYLOAD_FIELDS    The same for a point and for a payload.
 *   INSTRUCTIONS_COME_IN_GROUPS    Whether it has a decode_group.
 *   BREAKPOINT_SIZE           How far past a breakpoint the PC is when it has trapped.
 *   BREAKPOINT_CODE           The si_code of its SIGTRAP.
 *   SYSCALL_SIZE              How far past a system call instruction the PC is during the call.
 *   MAX_CALL_SIZE             The size of the longest call instruction.
 *   JUMP_PATCH_SIZE           The size of a jump to a stub.
 *   PATCH_MAX_SIZE            The most bytes that one patch replaces.
 *   PLAN_REACH                How far a jump between a module and its stubs reaches.
 *   STUB_GROUP_SPAN           How much of a module's code one group of stubs serves.
 *   MAX_STUB_GROUPS           How many groups a plan can have. More than one only where a window is
 *                             a single instruction, and the assembler has veneers.
 *   STUB_GROUP_MARGIN         How far outside that code the stubs reach with no veneer.
 *   STUB_REFERENCE_DISTANCE   How far outside a module's code a displaced instruction may refer.
 *
 * The kernel
 *   SIGNAL_FRAME_PC, SIGNAL_FRAME_ALTERNATE_STACK    Where a signal frame holds the interrupted PC
 *                             and a stack_t, as offsets from the handler's first stack pointer.
 *   SAVED_CONTEXT_MAX_SIZE    The bytes of a signal frame that hold the general registers.
 *   LEGACY_SYSCALL(name)      The number of a call that only older machines have, such as fork or
 *                             poll. On the others, a constant that no call has, and not -1.
 *   SYSCALL_AUDIT_ARCH        The AUDIT_ARCH_ value that a seccomp filter sees in a native call.
 *   RSEQ_SIGNATURE            The one that glibc, librseq and tcmalloc register.
 *   TICKS_CLOCK_SOURCE        The kernel's name for the counter of ticks.h.
 *
 * Code that is written into a target
 *   CONTINUATION_CODE_SIZE, CONTINUATION_FRAME_WORDS    See continuation.h.
 *   REMOTE_CODE_SIZE          See remote_call.h.
 *   RING_DIRECTORY_SIZE       See ring_directory.h.
 *   SANITIZER_LOW_END         Where ThreadSanitizer's range for low memory ends, if its range for
 *                             libraries has no room for an arena. Otherwise 0.
 *
 * ELF
 *   ELF_MACHINE               The e_machine of its files.
 *   LLVM_OMITS_PARAMETERS     Whether its DWARF for unoptimized code lacks those that are passed by
 *                             address and never used.
 *   SHADOW_STACK_PROPERTY, SHADOW_STACK_PROPERTY_BIT    The GNU property, and the bit in it, that
 *                             mark a module as fit for a hardware shadow stack.
 */
#pragma once

#include MACHINE_HEADER
