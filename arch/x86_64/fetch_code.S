/* The parts of a fetch that are always the same. fetch.c copies them into stubs, between instructions
 * of its own. Each runs from its label to the one that ends in _end, and may change rax, rcx, rdx
 * and the flags. */
#include "arch/ring.h"

#define FUTEX_TID_MASK 0x3fffffff
#define NULL_PAGE_BYTES 4096
#define ADDRESS_BITS 56
#define SCRATCH qword ptr [rsp - 8]
#define TEXT_LENGTH 8
#define TEXT_IS_CUT 12
#define TEXT_START 16

    .intel_syntax noprefix
    .section .rodata

.macro part name
    .globl fetch_\name, fetch_\name\()_end
fetch_\name:
.endm

/* Sets the zero flag if the launcher is gone. Otherwise empties the list of ranges if mappings have
 * changed. That is left out when the launcher has just answered, or a thread that keeps changing
 * them could keep this one asking for ever. */
part begin
    mov rax, gs:[RING_CHANGES]
    mov rax, [rax]
    cmp rax, gs:[RING_VALID_AT]
    je 1f
    cmp dword ptr gs:[RING_JUST_ANSWERED], 0
    jne 1f
    mov dword ptr gs:[RING_RANGES_SIZE], 0
    mov gs:[RING_VALID_AT], rax
1:
    mov rax, gs:[RING_OWNER]
    test dword ptr [rax], FUTEX_TID_MASK
fetch_begin_end:

/* Sets rdx to the number of bytes that can be read from the address in rax, or to -1 if the launcher
 * must be asked. Keeps rax. */
part check
    lea rdx, [rax - NULL_PAGE_BYTES]
    shr rdx, ADDRESS_BITS
    jnz 2f
    mov ecx, gs:[RING_RANGES_SIZE]
1:
    mov rdx, -1
    sub ecx, 16
    js 3f
    cmp rax, gs:[RING_RANGES + rcx]
    jb 1b
    mov rdx, gs:[RING_RANGES + rcx + 8]
    and rdx, ~RANGE_UNREADABLE
    sub rdx, rax
    jbe 1b
    test byte ptr gs:[RING_RANGES + rcx + 8], RANGE_UNREADABLE
    jz 3f
2:
    xor edx, edx
3:
fetch_check_end:

/* These two copy text from rax, where rdx bytes can be read. They leave the position, plus the number
 * of characters, in ecx, and in edx whether there are more. */
part copy_string
    mov ecx, gs:[RING_POSITION]
    cmp rdx, RING_MAX_TEXT
    jbe .Lby_bytes
    lea rdx, [rax + RING_MAX_TEXT]
    mov SCRATCH, rdx
    /* The lowest bit of (word - ones) & ~word & high_bits is in the word's first zero byte. */
1:
    mov rdx, [rax]
    mov gs:[rcx + TEXT_START], rdx
    sub rdx, [rip + .Lones]
    or rdx, gs:[rcx + TEXT_START]
    xor rdx, gs:[rcx + TEXT_START]
    and rdx, [rip + .Lhigh_bits]
    jnz .Lfound_zero
    add ecx, 8
    add rax, 8
    cmp rax, SCRATCH
    jb 1b
    movzx edx, byte ptr [rax]
    jmp 2f
.Lfound_zero:
    bsf rdx, rdx
    shr edx, 3
    add ecx, edx
    xor edx, edx
    jmp 2f
.Lones:
    .quad 0x0101010101010101
.Lhigh_bits:
    .quad 0x8080808080808080

    /* Near the end of what can be read. */
.Lby_bytes:
    add rdx, rax
    mov SCRATCH, rdx
1:
    movzx edx, byte ptr [rax]
    test edx, edx
    jz 2f
    mov gs:[rcx + TEXT_START], dl
    inc ecx
    inc rax
    cmp rax, SCRATCH
    jb 1b
2:
fetch_copy_string_end:

/* The length is in SCRATCH. */
part copy_counted
    mov ecx, RING_MAX_TEXT
    cmp rdx, rcx
    cmova edx, ecx
    cmp rdx, SCRATCH
    cmova rdx, SCRATCH
    mov ecx, gs:[RING_POSITION]
    mov dword ptr gs:[rcx + TEXT_IS_CUT], 0
    cmp rdx, SCRATCH
    setb byte ptr gs:[rcx + TEXT_IS_CUT]
    add rdx, rax
    mov SCRATCH, rdx
    jmp 2f
1:
    movzx edx, byte ptr [rax]
    mov gs:[rcx + TEXT_START], dl
    inc ecx
    inc rax
2:
    cmp rax, SCRATCH
    jb 1b
    mov eax, gs:[RING_POSITION]
    mov edx, gs:[rax + TEXT_IS_CUT]
fetch_copy_counted_end:

/* Follows either, and leaves the count of the event's words in edx. */
part end_text
    mov eax, gs:[RING_POSITION]
    sub ecx, eax
    mov gs:[rax + TEXT_LENGTH], ecx
    mov gs:[rax + TEXT_IS_CUT], edx
    lea edx, [rcx + 15]
    shr edx, 3
fetch_end_text_end:

/* Saves the x87 registers below the stack, and points rax at the first. This is the one way to read
 * them that changes nothing. */
part save_x87
    lea rax, [rsp - 512]
    and rax, -16
    fxsave [rax]
    add rax, 32
fetch_save_x87_end:

part note_change
    mov rax, gs:[RING_CHANGES]
    lock inc qword ptr [rax]
fetch_note_change_end:

/* Adds the count of words, in edx, to the head of the event at rcx, and moves rcx to its end. */
part end
    mov dword ptr gs:[RING_JUST_ANSWERED], 0
    mov eax, edx
    shl eax, 4
    or gs:[rcx], eax
    lea ecx, [rcx + rdx * 8 + 8]
fetch_end_end:

    .section .note.GNU-stack, "", @progbits
