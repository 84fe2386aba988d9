/* Runs one system call for the launcher, which stops the thread as the call ends. The rest runs
 * only if the launcher has died, and restores the thread from the words after the code. It changes
 * no flag, and does not move the stack pointer. */
#include <sys/syscall.h>

#define SIG_SETMASK 2

    .section .rodata
    .balign 8
    .globl remote_code_start, remote_code_called, remote_code_batch, remote_code_way_back

remote_code_start:
    /* At an exec stop, the result of execve has yet to land in x0. */
    mov x0, x9
    svc #0
remote_code_called:
.Lrestore:
    mov x8, #SYS_rt_sigprocmask
    mov x0, #SIG_SETMASK
    adr x1, .Lmask
    mov x2, #0
    mov x3, #8
    svc #0

    /* The order is that of struct ending in remote_call.c. */
    adr x9, .Lmask + 8
    ldp x0, x1, [x9]
    ldp x2, x3, [x9, #16]
    ldp x4, x5, [x9, #32]
    ldp x8, x9, [x9, #48]
    b .Lway_back

/* Runs the struct remote_steps at x9, for one stop in all. */
remote_code_batch:
.Lnext_step:
    ldp x8, x0, [x9], #64
    ldp x1, x2, [x9, #-48]
    ldp x3, x4, [x9, #-32]
    ldr x5, [x9, #-16]
    svc #0
    ldr x1, [x9, #-8]
    eor x1, x1, x0
    cbz x1, .Lnext_step
    brk #0

    .balign 8
remote_code_way_back:
.Lway_back:
    .skip 8
.Lmask:

    .section .note.GNU-stack, "", %progbits
