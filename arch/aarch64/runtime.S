/* Copied to the start of every stub area. A sequence jumps to one of the entries, with the way back
 * in x30 (runtime.h). The runtime makes no system call. Nor has it a bl or a ret, which would put a
 * guarded control stack out of step when the launcher takes a thread out of here.
 *
 * The memory model is weak, so each store that hands something to the launcher is a release, and
 * each load that takes something from it is an acquire:
 *
 *   position     Released after the event, and after a segment's end and opening time.
 *   ready flag   Released after the position, the request or `full`, which it announces.
 *   reading      Acquired before the segment that it frees is written.
 *   request      Released after its operands. Acquired before the answer is read.
 *   callee       Released after the rest of a new entry of the arc table. */
#include "arch/aarch64/runtime.h"

#define FUTEX_TID_MASK 0x3fffffff
#define SMALLEST_PAGE 4096
#define ADDRESS_BITS 56
#define TEXT_LENGTH (RING_DATA + 8)
#define TEXT_START (RING_DATA + 16)
#define HASH_FACTOR 0x61c88647
#define ARC_HASH_SHIFT 10

    .section .rodata
    .balign 16

.macro label name
    .globl runtime_\name
runtime_\name:
.endm

.macro constant to, value
    movz \to, #((\value) & 0xffff)
    movk \to, #((\value) >> 16), lsl #16
.endm

/* The macros below change x2 and x3, and no other register but the one that they are given. */

.macro load_acquire to, field
    add x2, x15, #IN_RING(\field)
    ldar \to, [x2]
.endm

.macro set_ready_flag
    ldr x2, [x15, #IN_RING(RING_READY_FLAG)]
    mov w3, #1
    stlrb w3, [x2]
.endm

.macro jump_if_orphaned to
    ldr x2, [x15, #IN_RING(RING_OWNER)]
    ldr w2, [x2]
    tst w2, #FUTEX_TID_MASK
    b.eq \to
.endm

/* yield takes no time on most cores. isb takes about as long as the pause of other machines. */
.macro pause_unless_orphaned to
    isb
    ldr x2, [x15, #IN_RING(RING_SPINS)]
    add x2, x2, #1
    str x2, [x15, #IN_RING(RING_SPINS)]
    jump_if_orphaned \to
.endm

/* As ticks_now does. */
.macro read_tick to
    mrs x2, cntfrq_el0
    clz w2, w2
    mrs \to, cntvct_el0
    lsl \to, \to, x2
.endm

/* Posts the id plus one. The launcher answers by clearing it, or by moving the stopped thread out
 * of the stub. */
.macro request posted, if_orphaned
    add x2, x15, #IN_RING(RING_REQUEST)
    stlr \posted, [x2]
    set_ready_flag
9:
    pause_unless_orphaned \if_orphaned
    load_acquire w3, RING_REQUEST
    cbnz w3, 9b
.endm

label start
label directory
    .quad 0

/* Goes on from the slot in x15, for the thread pointer in x16. Gives the ring in x15, or
 * else 0, and sets the miss flag. */
label find_ring
    ldr x17, [x15], #16
    cbz x17, 1f
    eon x17, x17, x16
    cbnz x17, runtime_find_ring
    ldr x15, [x15, #-8]
    br x30
1:
    ldr x15, runtime_directory
    add x15, x15, #DIRECTORY_TABLE_SIZE
    ldp x15, x17, [x15, #8]
    cbnz x15, 2f
    cbz x17, 2f
    mov w16, #1
    strb w16, [x17]
2:
    br x30

/* No register of the program changes before runtime_saved. */
.macro entry name
label \name
    stp x0, x1, [sp, #FRAME_X0_TO_X9]
    stp x2, x3, [sp, #FRAME_X0_TO_X9 + 16]
    stp x4, x5, [sp, #FRAME_X0_TO_X9 + 32]
    stp x6, x7, [sp, #FRAME_X0_TO_X9 + 48]
    stp x8, x9, [sp, #FRAME_X0_TO_X9 + 64]
    str x15, [sp, #FRAME_WAY_BACK]
    mrs x15, nzcv
    str x15, [sp, #FRAME_FLAGS]
    ldr x15, [sp, #FRAME_WAY_BACK]
    str x30, [sp, #FRAME_WAY_BACK]
    b .L\name
.endm

    entry next_segment
    entry request
    entry count
    entry check
    entry copy_text
label saved

/* Closes the segment that the position has left, and waits for the next to be free. */
.Lnext_segment:
    ldr w5, [x15, #IN_RING(RING_TIMED)]
    cmp w5, #RING_NOTES_WAIT
    b.ne 1f
    read_tick x4
    str x4, [x15, #IN_RING(RING_CLOSED)]
1:
    mov w6, #RING_ORIGIN
    ldr w0, [x15, #IN_RING(RING_POSITION)]
    sub w0, w0, w6
    ldr w7, [x15, #IN_RING(RING_MASK)]
    lsr w1, w0, #RING_SEGMENT_SHIFT
    sub w4, w1, #1
    and w4, w4, w7
    add x4, x15, x4, lsl #2
    str w0, [x4, #IN_RING(RING_ENDS)]
    and w1, w1, w7
    load_acquire w3, RING_READING
    cmp w1, w3
    b.ne .Lopen
    mov w3, #1
    str w3, [x15, #IN_RING(RING_FULL)]
    set_ready_flag
1:
    pause_unless_orphaned .Lorphaned
    load_acquire w3, RING_READING
    cmp w1, w3
    b.eq 1b
    str wzr, [x15, #IN_RING(RING_FULL)]
.Lopen:
    cbz w5, 3f

    /* A page fault in the middle of a segment would count as time of the program. */
    add x7, x15, x1, lsl #RING_SEGMENT_SHIFT
    mov x4, #(RING_SEGMENT_SIZE / SMALLEST_PAGE)
1:
    add x7, x7, #SMALLEST_PAGE
    ldr wzr, [x7, #RING_DATA]
    subs x4, x4, #1
    b.ne 1b

    /* If the thread was stopped meanwhile, the launcher has taken the wait's start. */
    read_tick x4
    cmp w5, #RING_NOTES_TICK
    b.eq 2f
    add x7, x15, #IN_RING(RING_CLOSED)
1:
    ldxr x3, [x7]
    stxr w2, xzr, [x7]
    cbnz w2, 1b
    cmp x3, #0
    csel x3, x4, x3, eq
    sub x4, x4, x3
2:
    add x7, x15, x1, lsl #3
    str x4, [x7, #IN_RING(RING_OPENED)]
3:
    add w0, w6, w1, lsl #RING_SEGMENT_SHIFT
    add w0, w0, #RING_SLACK
    stlr w0, [x15]
    set_ready_flag
    b .Lleave

/* Makes the request whose id plus one is in w16. */
.Lrequest:
    ldr w5, [x15, #IN_RING(RING_TIMED)]
    cbz w5, 1f
    read_tick x4
    str x4, [x15, #IN_RING(RING_ASKED)]
1:
    request w16, .Lorphaned
    b .Lleave

/* With no launcher, threads may share a ring and race past a slack. Going back to the first
 * segment keeps them far from the ring's end. */
.Lorphaned:
    str wzr, [x15, #IN_RING(RING_REQUEST)]
    constant w0, RING_ORIGIN + RING_SLACK
    str w0, [x15, #IN_RING(RING_POSITION)]
    b .Lleave

/* Gives in x17 how many bytes can be read from the address in x16, which it keeps (arch/fetch.h). To
 * ask about that, it posts w17. */
.Lcheck:
    jump_if_orphaned .Lunreadable
    sub x0, x16, #SMALLEST_PAGE
    lsr x0, x0, #ADDRESS_BITS
    cbnz x0, .Lunreadable

    /* The list is emptied if mappings have changed. That is left out when the launcher has just
     * answered, or a thread that keeps changing them could keep this one asking for ever. */
    ldr x0, [x15, #IN_RING(RING_CHANGES)]
    ldar x0, [x0]
    ldr x1, [x15, #IN_RING(RING_VALID_AT)]
    ldr w4, [x15, #IN_RING(RING_JUST_ANSWERED)]
    cmp x0, x1
    ccmp w4, #0, #0, ne
    b.ne 1f
    str wzr, [x15, #IN_RING(RING_RANGES_SIZE)]
    str x0, [x15, #IN_RING(RING_VALID_AT)]
1:
    ldr w0, [x15, #IN_RING(RING_RANGES_SIZE)]
2:
    subs w0, w0, #16
    b.lo 3f
    add x1, x15, x0
    ldp x4, x5, [x1, #IN_RING(RING_RANGES)]
    and x6, x5, #~RANGE_UNREADABLE
    cmp x16, x4
    ccmp x16, x6, #2, hs
    b.hs 2b
    sub x17, x6, x16
    cmp x5, x6
    b.eq .Lleave
.Lunreadable:
    mov x17, #0
    b .Lleave
3:
    str x16, [x15, #IN_RING(RING_ASKED_ABOUT)]
    request w17, .Lunreadable
    b .Lcheck

/* Writes the text at x16, where x17 bytes can be read, as an event's payload. Its length is in the
 * frame. Gives the count of the payload's words in x17. */
label reads_text
.Lcopy_text:
    ldr w0, [x15, #IN_RING(RING_POSITION)]
    ubfx x0, x0, #0, #POSITION_BITS
    add x0, x15, x0
    ldr x1, [sp, #FRAME_LENGTH]
    mov x4, #0 /* The characters so far. */
    mov x5, #0 /* Whether there are more. */
1:
    cmp x4, x1
    b.eq 3f
    cmp x4, x17
    b.eq 2f
    ldrb w6, [x16, x4]
    cmn x1, #-LENGTH_OF_STRING
    ccmp w6, #0, #0, eq
    b.eq 3f
    cmp x4, #RING_MAX_TEXT
    b.eq 2f
    add x7, x0, #RING_DATA
    add x7, x7, x4
    strb w6, [x7, #TEXT_START - RING_DATA]
    add x4, x4, #1
    b 1b
2:
    mov x5, #1
3:
    orr x5, x4, x5, lsl #32
    str x5, [x0, #TEXT_LENGTH]
    add x17, x4, #15
    lsr x17, x17, #3
    b .Lleave

#include "arch/aarch64/count_runtime.inc"

label end

    .section .note.GNU-stack, "", %progbits
