/* What a handler returns to: it raises SIGUSR2, and then calls rt_sigreturn. It is no function. */
#include <sys/syscall.h>

#define SIGUSR2 12

    .text
    .globl raise_and_return
raise_and_return:
    mov $SYS_getpid, %eax
    syscall
    mov %eax, %edi
    mov $SIGUSR2, %esi
    mov $SYS_kill, %eax
    syscall
    mov $SYS_rt_sigreturn, %eax
    syscall

    .section .note.GNU-stack, "", @progbits
