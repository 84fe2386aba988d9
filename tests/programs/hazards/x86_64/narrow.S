/* A 32-bit program that needs no 32-bit libraries: it spins through some sample periods. */
.section .note.GNU-stack, "", @progbits
.text
.globl _start
_start:
    mov $50000000, %ecx
1:  dec %ecx
    jnz 1b
    mov $1, %eax
    mov $32, %ebx
    int $0x80
