/* Copied to the start of every stub area. A stub jumps here at the end of a segment, or with a
 * request posted, and has the way back in rcx. The runtime changes no other register, and makes no
 * system call.
 *
 * There is no call and no ret. The launcher takes a thread out of here by setting its registers,
 * which would leave a return address behind on a hardware shadow stack. */
#include "arch/ring.h"

#define PAGE_BYTES 4096
#define FUTEX_TID_MASK 0x3fffffff

    .intel_syntax noprefix
    .section .rodata
    .globl runtime_start, runtime_pushed, runtime_popping, runtime_end

.macro set_ready_flag
    mov rax, gs:[RING_READY_FLAG]
    mov byte ptr [rax], 1
.endm

.macro store_tick_if_timed field:vararg
    cmp dword ptr gs:[RING_TIMED], 0
    je 1f
    rdtsc
    mov gs:[\field], eax
    mov gs:[\field + 4], edx
1:
.endm

.macro tick_to_rax
    rdtsc
    shl rdx, 32
    or rax, rdx
.endm

.macro begin_wait_if_noted
    cmp dword ptr gs:[RING_TIMED], RING_NOTES_WAIT
    jne 1f
    tick_to_rax
    mov gs:[RING_CLOSED], rax
1:
.endm

/* If the thread was stopped meanwhile, the launcher has taken the wait's start and accounted for it. */
.macro note_opening
    cmp dword ptr gs:[RING_TIMED], RING_NOTES_NOTHING
    je 2f
    tick_to_rax
    cmp dword ptr gs:[RING_TIMED], RING_NOTES_TICK
    je 1f
    xor edx, edx
    xchg rdx, gs:[RING_CLOSED]
    test rdx, rdx
    cmovz rdx, rax
    sub rax, rdx
1:
    mov gs:[RING_OPENED + rcx * 8], rax
2:
.endm

/* A page fault in the middle of a segment would count as time of the program. */
.macro touch_segment_if_timed
    cmp dword ptr gs:[RING_TIMED], 0
    je 2f
    mov eax, ecx
    shl eax, RING_SEGMENT_SHIFT
    add eax, RING_ORIGIN
1:
    add eax, PAGE_BYTES
    mov dl, gs:[rax]
    test eax, RING_SEGMENT_SIZE - 1
    jnz 1b
2:
.endm

.macro pause_unless_orphaned
    pause
    inc qword ptr gs:[RING_SPINS]
    mov rax, gs:[RING_OWNER]
    test dword ptr [rax], FUTEX_TID_MASK
    jz .Lorphaned
.endm

/* Each push and pop is one byte, which is how log_runtime_depth counts them. */
runtime_start:
    push rcx
    pushfq
    push rax
    push rdx
runtime_pushed:
    cmp dword ptr gs:[RING_REQUEST], 0
    jne .Lrequest

    begin_wait_if_noted
    mov eax, gs:[RING_POSITION]
    sub eax, RING_ORIGIN
    mov ecx, eax
    shr ecx, RING_SEGMENT_SHIFT
    lea edx, [rcx - 1]
    and edx, gs:[RING_MASK]
    mov gs:[RING_ENDS + rdx * 4], eax
    and ecx, gs:[RING_MASK]
    cmp ecx, gs:[RING_READING]
    jne .Lopen

    mov dword ptr gs:[RING_FULL], 1
    set_ready_flag
.Lwait_for_room:
    pause_unless_orphaned
    cmp ecx, gs:[RING_READING]
    je .Lwait_for_room
    mov dword ptr gs:[RING_FULL], 0

.Lopen:
    touch_segment_if_timed
    note_opening
    shl ecx, RING_SEGMENT_SHIFT
    add ecx, RING_ORIGIN + RING_SLACK
    mov gs:[RING_POSITION], ecx
    set_ready_flag
    jmp runtime_popping

/* The launcher answers by clearing the request, or by moving the stopped thread out of the stub. */
.Lrequest:
    store_tick_if_timed RING_ASKED
    set_ready_flag
.Lwait_for_answer:
    pause_unless_orphaned
    cmp dword ptr gs:[RING_REQUEST], 0
    jne .Lwait_for_answer
    jmp runtime_popping

/* With no launcher, threads may share a ring and race past a slack. Going back to the first
 * segment keeps them far from the ring's end. */
.Lorphaned:
    mov dword ptr gs:[RING_REQUEST], 0
    mov dword ptr gs:[RING_POSITION], RING_ORIGIN + RING_SLACK

runtime_popping:
    pop rdx
    pop rax
    popfq
    pop rcx
    notrack jmp rcx
runtime_end:

    .section .note.GNU-stack, "", @progbits
