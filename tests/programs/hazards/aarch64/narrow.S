/* A 32-bit program that needs no 32-bit libraries: it spins through some sample periods. */
.section .note.GNU-stack, "", %progbits
.text
.globl _start
_start:
    ldr r1, =50000000
1:  subs r1, r1, #1
    bne 1b
    mov r7, #1
    mov r0, #32
    svc #0
