/* Runs one system call for the launcher, which stops the thread as the call ends. The rest runs
 * only if the launcher has died, and restores the thread from the words after the code. It changes
 * no flag and does not move the stack pointer. It ends in a jump, since a shadow stack would refuse
 * a return that had no call. */
#include <sys/syscall.h>

#define SIG_SETMASK 2

    .intel_syntax noprefix
    .section .rodata
    .globl remote_code_start, remote_code_called, remote_code_batch, remote_code_saved

remote_code_start:
    /* At an exec stop, the result of execve has yet to land in rax. */
    mov eax, ebx
    syscall
remote_code_called:
.Lrestore:
    mov eax, SYS_rt_sigprocmask
    mov edi, SIG_SETMASK
    lea rsi, [rip + .Lsaved]
    mov edx, 0
    mov r10d, 8
    syscall

    /* The order is that of SAVED in remote_call.c. */
    .set .Lslot, 8
    .irp register, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    mov \register, [rip + .Lsaved + .Lslot]
    .set .Lslot, .Lslot + 8
    .endr
    jmp qword ptr [rip + .Lsaved + .Lslot]

/* Runs the struct remote_steps on the stack, for one stop in all. rbx holds the thread's own stack
 * pointer. */
remote_code_batch:
.Lnext_step:
    pop rax
    pop rdi
    pop rsi
    pop rdx
    pop r10
    pop r8
    pop r9
    syscall
    pop rcx
    cmp rax, rcx
    je .Lnext_step
    xchg rsp, rbx
    int3
    jmp .Lrestore

remote_code_saved:
.Lsaved:

    .section .note.GNU-stack, "", @progbits
