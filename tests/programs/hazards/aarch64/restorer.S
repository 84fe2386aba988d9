/* What a handler returns to: it raises SIGUSR2, and then calls rt_sigreturn. It is no function. */
#include <sys/syscall.h>

#define SIGUSR2 12

    .text
    .globl raise_and_return
raise_and_return:
    mov x8, SYS_getpid
    svc 0
    mov x1, SIGUSR2
    mov x8, SYS_kill
    svc 0
    mov x8, SYS_rt_sigreturn
    svc 0

    .section .note.GNU-stack, "", @progbits
