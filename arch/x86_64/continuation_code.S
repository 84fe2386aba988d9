/* The stack pointer is at a struct frame of continuation.c. rcx and r11 are free, since a system
 * call destroys them, and they end as it would leave them. The way back is a jump, since a shadow
 * stack would refuse a return that had no call. */
#define NUMBER 0
#define COUNTER 8
#define COUNTED 16
#define BUFFERS 24
#define BUFFER_COUNT 32
#define LAST_FLAGS 40
#define RESULT 48

#define IOVEC_SIZE 16
#define CONTINUATION_CODE_SIZE 128

    .intel_syntax noprefix
    .section .rodata
    .globl continuation_code

continuation_code:
.Lcall:
    syscall
    test rax, rax
    jle .Lmoved_nothing
    mov r11d, [rsp + COUNTED]
    add r11d, eax
    mov [rsp + COUNTED], r11d
    mov rcx, [rsp + COUNTER]
    mov [rcx], r11d
    cmp rax, rdx
    jne .Lreturn

.Lnext_buffer:
    dec qword ptr [rsp + BUFFER_COUNT]
    js .Lreturn
    cmovz r10, [rsp + LAST_FLAGS]
    mov rcx, [rsp + BUFFERS]
    add qword ptr [rsp + BUFFERS], IOVEC_SIZE
    mov rsi, [rcx]
    mov rdx, [rcx + 8]
    test rdx, rdx
    jz .Lnext_buffer
    mov rax, [rsp + NUMBER]
    jmp .Lcall

/* A failure is the result only if there is no count. */
.Lmoved_nothing:
    cmp qword ptr [rsp + RESULT], 0
    jne .Lreturn
    mov [rsp + RESULT], rax

.Lreturn:
    add rsp, RESULT
    .irp register, rax, rdi, rsi, rdx, r10, r8, r9
    pop \register
    .endr
    mov r11, [rsp]
    popfq
    pop rcx
    pop rsp
    jmp rcx

    .org continuation_code + CONTINUATION_CODE_SIZE

    .section .note.GNU-stack, "", @progbits
