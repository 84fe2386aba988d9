/* Counts a call that an entry probe did not find in the arc table at the first try
 * (arch/counters.h). The probe has saved rax, rcx and the flags. It passes the callee in rax, and
 * the way back in rcx.
 *
 * Like the rings' runtime, this has no call, no ret and no system call. Its only stack is a word
 * of the probe's frame. Until the one instruction that counts, nothing is changed that matters, so the launcher takes a
 * thread out of here by sending it back to the start of its probe. */
#include "arch/x86_64/count_runtime.h"

#define FUTEX_TID_MASK 0x3fffffff

#define CALLEE (COUNT_SAVED_REGISTERS + 64)
#define SEEN_VERSION (COUNT_SAVED_REGISTERS + 72)
#define SAVED_AT (COUNT_SAVED_REGISTERS + 80)

.intel_syntax noprefix
    .section .rodata
    .globl count_runtime_start, count_runtime_jump, count_runtime_jump_counted
    .globl count_runtime_jump_missed, count_runtime_general
    .globl count_runtime_saved, count_runtime_walk, count_runtime_lost
    .globl count_runtime_counted, count_runtime_leave, count_runtime_end

/* Changes rax. */
.macro jump_if_orphaned label
    mov rax, gs:[RING_OWNER]
    test dword ptr [rax], FUTEX_TID_MASK
    jz \label
.endm

.macro request id
    mov dword ptr gs:[RING_REQUEST], \id + 1
    mov rax, gs:[RING_READY_FLAG]
    mov byte ptr [rax], 1
1:
    pause
    inc qword ptr gs:[RING_SPINS]
    jump_if_orphaned .Lrestore
    cmp dword ptr gs:[RING_REQUEST], 0
    jne 1b
.endm

/* The macros below look up the rule for the address in rdi, into rax. They change rcx and r11. */

.macro find_cache_line
    imul ecx, edi, ARC_HASH_FACTOR
    shr ecx, 32 - COUNTER_CACHE_BITS
    shl ecx, 4
.endm

.macro look_in_cache on_miss
    find_cache_line
    mov rax, gs:[COUNTER_CACHE + rcx + 8]
    cmp rdi, gs:[COUNTER_CACHE + rcx]
    jne \on_miss
.endm

/* The line is valid after each store. */
.macro put_in_cache
    find_cache_line
    mov qword ptr gs:[COUNTER_CACHE + rcx], 0
    mov gs:[COUNTER_CACHE + rcx + 8], rax
    mov gs:[COUNTER_CACHE + rcx], rdi
.endm

.macro search_map
1:
    jump_if_orphaned .Lrestore
    mov r11, gs:[COUNTER_MAP]
    mov eax, [r11 + CALLER_MAP_VERSION]
    and eax, -2
    mov gs:[SEEN_VERSION], eax
    mov ecx, [r11 + CALLER_MAP_COUNT]
    add r11, CALLER_MAP_RANGES
2:
    mov eax, ecx
    shr eax, 1
    jz 3f
    sub ecx, eax
    shl rax, 4
    add rax, r11
    cmp rdi, [rax]
    cmovae r11, rax
    jmp 2b
3:
    mov rax, [r11 + 8]
    mov r11, gs:[COUNTER_MAP]
    mov ecx, [r11 + CALLER_MAP_VERSION]
    cmp ecx, gs:[SEEN_VERSION]
    jne 1b
.endm

/* Most calls that come here are tail calls by an indirect jump that has been counted before. These
 * need no more registers than the probe has saved. */
count_runtime_start:
    cmp rsp, gs:[COUNTER_JUMP_STACK]
    jne count_runtime_general
    cmp rax, gs:[COUNTER_JUMP_TARGET]
    jne count_runtime_general
    mov [rsp + COUNT_WAY_BACK], rcx
count_runtime_jump:
    mov ecx, gs:[COUNTER_JUMP_END]
    lea ecx, [rcx + rcx * 8]
    add ecx, eax
    imul ecx, ecx, ARC_HASH_FACTOR
    shr ecx, ARC_HASH_SHIFT
    and ecx, gs:[COUNTER_TABLE_MASK]
    bts rax, ARC_HAS_CALLER_BIT
    cmp rax, gs:[RING_ORIGIN + rcx + ARC_CALLEE]
    jne count_runtime_jump_missed
    mov rax, gs:[COUNTER_JUMP_END]
    cmp rax, gs:[RING_ORIGIN + rcx + ARC_SITE]
    jne count_runtime_jump_missed
    cmp rax, gs:[RING_ORIGIN + rcx + ARC_CALLER]
    jne count_runtime_jump_missed
    inc qword ptr gs:[RING_ORIGIN + rcx + ARC_CALLS]
count_runtime_jump_counted:
    mov qword ptr gs:[COUNTER_JUMP_STACK], 0
    notrack jmp [rsp + COUNT_WAY_BACK]
count_runtime_jump_missed:
    mov rax, gs:[COUNTER_JUMP_TARGET]
    mov rcx, [rsp + COUNT_WAY_BACK]

/* With no launcher, threads may share this memory, and a signal handler may come in at any time. So
 * no register is kept in it then. */
count_runtime_general:
    mov gs:[CALLEE], rax
    jump_if_orphaned count_runtime_leave
    .set place, COUNT_SAVED_REGISTERS
    .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    mov gs:[place], \register
    .set place, place + 8
    .endr
count_runtime_saved:

/* The arc is gathered in r8, r9 and r10: its callee, its site and its caller. */
    mov r8, gs:[CALLEE]
    mov r9, [rsp + COUNT_FRAME_SIZE]
    bt r8, ARC_HOOKED_BIT
    jc .Lhooked
    cmp rsp, gs:[COUNTER_JUMP_STACK]
    jne .Lwalk

/* From here to count_runtime_lost, the program's own memory is read. */
count_runtime_walk:

/* The note may be stale: the jump went to code with no probes, which has returned since. A PLT entry
 * is followed only now, since its slot may not have been bound at the jump. */
    mov rdi, gs:[COUNTER_JUMP_TARGET]
    cmp rdi, r8
    je .Ltail_called
    cmp rdi, -1
    je count_runtime_lost
    look_in_cache .Lsearch_for_target
.Lhave_target:
    xor rax, RULE_LINKAGE
    test al, RULE_KIND_MASK
    jnz .Lwalk
    cmp r8, [rax]
    jne .Lwalk
.Ltail_called:
    mov r9, gs:[COUNTER_JUMP_END]
    mov r10, r9
    jmp .Lhave_caller

/* The return address lies at rsi, and its function has the frame pointer rdx. */
.Lwalk:
    lea rsi, [rsp + COUNT_FRAME_SIZE]
    mov rdx, rbp
    mov r10d, WALK_MAX_FRAMES
.Lnext_frame:
    mov rdi, [rsi]
    dec rdi
    look_in_cache .Lsearch
.Lhave_rule:
    mov ecx, eax
    and ecx, RULE_KIND_MASK
    lea r11, [rsi + 8]
    cmp ecx, RULE_BY_STACK_POINTER
    jb .Lno_frame
    cmovne r11, rdx
    mov rcx, rax
    shr rcx, 32
    lea r11, [r11 + rcx - 8]
    lea rcx, [r11 - 1]
    sub rcx, rsi
    cmp rcx, WALK_MAX_FRAME_SIZE
    jae count_runtime_lost
    sar eax, 16
    cdqe

/* The words to be read lie from rdi up to the next return address, at r11. Only the page of the
 * last one is known to be readable. */
    lea rdi, [r11 + rax]
    lea rcx, [r11 + 7]
    xor rcx, rsi
    xor rsi, rdi
    or rcx, rsi
    mov rsi, r11
    cmp rcx, WALK_PAGE_SIZE
    jae .Lcheck_pages
.Lis_readable:
    test eax, eax
    jz 1f
    mov rdx, [rsi + rax + 8]
1:
    dec r10d
    jnz .Lnext_frame

/* The launcher also sends a thread here if a walk faults, on a page that has gone since it said
 * that the page could be read. */
count_runtime_lost:
    mov r10d, RULE_UNKNOWN
    jmp .Lhave_caller

.Lcheck_pages:
    mov gs:[SAVED_AT], rax
    and rdi, -WALK_PAGE_SIZE
.Lcheck_page:
    look_in_cache .Lsearch_for_page
    cmp rax, RULE_READABLE
    jne .Lsearch_for_page
.Lnext_page:
    add rdi, WALK_PAGE_SIZE
    lea rax, [rsi + 7]
    cmp rdi, rax
    jbe .Lcheck_page
    mov rax, gs:[SAVED_AT]
    jmp .Lis_readable

.Lsearch_for_page:
    search_map
    cmp rax, RULE_READABLE
    je 2f
    mov gs:[COUNTER_ASKED_ADDRESS], rdi
    request REQUEST_PAGE
    mov rax, gs:[COUNTER_ANSWER]
    cmp rax, RULE_READABLE
    jne count_runtime_lost
2:
    put_in_cache
    jmp .Lnext_page

.Lsearch:
    search_map
    test rax, rax
    jnz 2f
    lea rax, [rdi + 1]
    mov gs:[COUNTER_ASKED_ADDRESS], rax
    lea rax, [rsi + 8]
    mov gs:[COUNTER_ASKED_STACK], rax
    mov gs:[COUNTER_ASKED_FRAME], rdx
    request REQUEST_RULE
    mov rax, gs:[COUNTER_ANSWER]
2:
    put_in_cache
    jmp .Lhave_rule

.Lsearch_for_target:
    search_map
    put_in_cache
    jmp .Lhave_target

.Lhooked:
    mov r9, rsi
    jmp .Lsite_is_in_caller

.Lno_frame:
    cmp ecx, RULE_PROBED
    je .Lprobed
    test ecx, ecx
    jz .Lsearch
    cmp ecx, RULE_ROOT
    je 1f
    cmp ecx, RULE_NO_CODE
    jne count_runtime_lost
    cmp r10d, WALK_MAX_FRAMES
    jne count_runtime_lost
1:
    mov r10d, RULE_ROOT
    jmp .Lhave_caller
.Lprobed:
    cmp r10d, WALK_MAX_FRAMES
    lea r10, [rdi + 1]
    jne .Lhave_caller
.Lsite_is_in_caller:
    xor r10d, r10d
    jmp .Lfind_entry
.Lhave_caller:
    bts r8, ARC_HAS_CALLER_BIT

.Lfind_entry:
    lea ecx, [r8 + r9 * 8]
    add ecx, r10d
    imul ecx, ecx, ARC_HASH_FACTOR
    shr ecx, ARC_HASH_SHIFT
.Ltry_entry:
    and ecx, gs:[COUNTER_TABLE_MASK]
    mov rax, gs:[RING_ORIGIN + rcx + ARC_CALLEE]
    cmp rax, r8
    jne .Lother_callee
    cmp r9, gs:[RING_ORIGIN + rcx + ARC_SITE]
    jne .Lnext_entry
    cmp r10, gs:[RING_ORIGIN + rcx + ARC_CALLER]
    je .Lcount
.Lnext_entry:
    add ecx, ARC_ENTRY_SIZE
    mov eax, gs:[COUNTER_TABLE_MASK]
    cmp eax, ARC_TABLE_SPARSE_SIZE - ARC_ENTRY_SIZE
    jae .Ltry_entry
    inc dword ptr gs:[COUNTER_TABLE_LOAD]
    cmp eax, gs:[COUNTER_TABLE_LOAD]
    jae .Ltry_entry

.Lgrow_table:
    cmp eax, gs:[COUNTER_LARGEST_MASK]
    jae 2f
    lea eax, [rax * 2 + ARC_ENTRY_SIZE]
    mov gs:[COUNTER_TABLE_MASK], eax
    jmp .Lfind_entry
2:
    request REQUEST_TABLE
    jmp .Lfind_entry

.Lother_callee:
    test rax, rax
    jnz .Lnext_entry
    mov eax, gs:[COUNTER_TABLE_MASK]
    cmp eax, gs:[COUNTER_TABLE_LOAD]
    jb .Lgrow_table
    add dword ptr gs:[COUNTER_TABLE_LOAD], ARC_ENTRY_LOAD
    mov gs:[RING_ORIGIN + rcx + ARC_SITE], r9
    mov gs:[RING_ORIGIN + rcx + ARC_CALLER], r10
    mov gs:[RING_ORIGIN + rcx + ARC_CALLEE], r8
.Lcount:
    inc qword ptr gs:[RING_ORIGIN + rcx + ARC_CALLS]
count_runtime_counted:
    cmp rsp, gs:[COUNTER_JUMP_STACK]
    jne .Lrestore
    mov qword ptr gs:[COUNTER_JUMP_STACK], 0

.Lrestore:
    .set place, COUNT_SAVED_REGISTERS
    .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    mov \register, gs:[place]
    .set place, place + 8
    .endr
count_runtime_leave:
    notrack jmp rcx
count_runtime_end:

    .section .note.GNU-stack, "", @progbits
