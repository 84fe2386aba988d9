/* The stack pointer is at a struct fields of continuation.c. x17 is free, and no flag is changed. */
#define FIRST_ARGUMENT 0
#define COUNTER 8
#define COUNTED 16
#define BUFFERS 24
#define RESULT 40
#define LAST_FLAGS 104

#define IOVEC_SIZE 16
#define ADDRESS_BITS 52
#define CONTINUATION_CODE_SIZE 128

    .section .rodata
    .balign 4
    .globl continuation_code

continuation_code:
.Lcall:
    svc #0
    sub x17, x0, #1
    tbnz x17, #63, .Lmoved_nothing
    ldp x17, x1, [sp, #COUNTER]
    add w1, w1, w0
    str x1, [sp, #COUNTED]
    str w1, [x17]
    sub x17, x0, x2
    cbnz x17, .Lreturn

.Lnext_buffer:
    ldp x17, x0, [sp, #BUFFERS]
    cbz x0, .Lreturn
    ldp x1, x2, [x17], #IOVEC_SIZE
    sub x0, x0, #1
    stp x17, x0, [sp, #BUFFERS]
    cbz x2, .Lnext_buffer
    cbnz x0, .Lcall_again
    ldr x3, [sp, #LAST_FLAGS]
.Lcall_again:
    ldr x0, [sp, #FIRST_ARGUMENT]
    b .Lcall

/* A failure is the result only if there is no count. */
.Lmoved_nothing:
    ldr x17, [sp, #RESULT]
    cbnz x17, .Lreturn
    str x0, [sp, #RESULT]

/* Once the stack pointer has moved, a signal may overwrite the frame. */
.Lreturn:
    ldp x0, x1, [sp, #RESULT]
    ldp x2, x3, [sp, #RESULT + 16]
    ldp x4, x5, [sp, #RESULT + 32]
    ldp x17, x8, [sp, #RESULT + 48]
    mov sp, x8
    lsr x8, x17, #ADDRESS_BITS
    ubfx x17, x17, #0, #ADDRESS_BITS
    ret x17

    .org continuation_code + CONTINUATION_CODE_SIZE

    .section .note.GNU-stack, "", %progbits
