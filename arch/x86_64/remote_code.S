/* Runs one system call for the launcher, which stops the thread as the call ends. The rest runs
 * only if the launcher has died: it restores the thread from the frame of remote_frame_build. */
#include <sys/syscall.h>

#define SIG_SETMASK 2
#define RED_ZONE 128

    .intel_syntax noprefix
    .section .rodata
    .globl remote_code_start, remote_code_called, remote_code_batch, remote_code_end

remote_code_start:
    /* At an exec stop, the result of execve has yet to land in rax. */
    mov eax, ebx
    syscall
remote_code_called:
    mov eax, SYS_rt_sigprocmask
    mov edi, SIG_SETMASK
    mov rsi, rsp
    xor edx, edx
    mov r10d, 8
    syscall
    pop rax
    pop rax
    pop rbx
    pop rcx
    pop rdx
    pop rsi
    pop rdi
    pop r8
    pop r9
    pop r10
    pop r11
    popfq
    ret RED_ZONE

/* Runs the struct remote_steps on the stack, for one stop in all. rbx holds the frame. */
remote_code_batch:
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
    je remote_code_batch
    xchg rsp, rbx
    int3
    jmp remote_code_called
remote_code_end:

    .section .note.GNU-stack, "", @progbits
