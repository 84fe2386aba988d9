/* The part of runtime.S that counts a call in the arc table (arch/counters.h). The callee is in x16,
 * and the return address in x17. Until the one store that counts, nothing is changed that matters, so
 * the launcher takes a thread out of here by sending it back to the start of its probe.
 *
 *   x0, x1   An address that is looked up, and its rule.
 *   x5, x6   The stack pointer and the frame pointer of the frame that the walk has come to.
 *   x7       How many more frames it may pass.
 *   x8       That frame's rule, and in the end the caller.
 *   x9       The counter header. */

.macro look_up
    adr x30, 8f
    b .Llook_up
8:
.endm

/* Gives the line for x0 in x4. */
.macro find_cache_line
    constant w4, HASH_FACTOR
    mul w4, w4, w0
    lsr w4, w4, #(32 - COUNTER_CACHE_BITS)
    add x4, x9, x4, lsl #4
    add x4, x4, #IN_COUNTERS(COUNTER_CACHE)
.endm

.macro ask id
    constant w1, \id + 1
    request w1, .Lleave
    ldr x1, [x9, #IN_COUNTERS(COUNTER_ANSWER)]
.endm

/* Loads the word at x0 from the program's stack, or gives up the walk. */
.macro load_from_stack to
    str x0, [sp, #FRAME_LENGTH]
    and x0, x0, #-WALK_PAGE_SIZE
    look_up
    cmp x1, #RULE_READABLE
    b.eq 7f
    str x0, [x9, #IN_COUNTERS(COUNTER_ASKED_ADDRESS)]
    ask REQUEST_PAGE
    cmp x1, #RULE_READABLE
    b.ne runtime_lost
7:
    ldr x0, [sp, #FRAME_LENGTH]
    tst x0, #7
    b.ne runtime_lost
    ldr \to, [x0]
.endm

/* Gives the rule for x0 in x1. It changes x2 to x4. */
.Llook_up:
    find_cache_line
    ldp x2, x1, [x4]
    cmp x2, x0
    ccmp x1, #RULE_ASK, #4, eq
    b.eq 1f
    br x30
1:
    jump_if_orphaned .Lleave
    add x2, x9, #IN_COUNTERS(COUNTER_MAP)
    ldar x1, [x2]
    ldar w2, [x1]
    and w2, w2, #-2
    stp x1, x2, [x9, #IN_COUNTERS(COUNTER_SCRATCH)]
    ldr w2, [x1, #CALLER_MAP_COUNT]
    add x1, x1, #CALLER_MAP_RANGES
2:
    lsr w3, w2, #1
    cbz w3, 3f
    sub w2, w2, w3
    add x3, x1, x3, lsl #4
    ldr x4, [x3]
    cmp x0, x4
    csel x1, x3, x1, hs
    b 2b
3:
    ldr x1, [x1, #8]
    dmb ishld /* The ranges are read before the version is read again. */
    ldp x2, x3, [x9, #IN_COUNTERS(COUNTER_SCRATCH)]
    ldr w2, [x2, #CALLER_MAP_VERSION]
    cmp w2, w3
    b.ne 1b
    find_cache_line
    stp x0, x1, [x4]
    br x30

/* With no launcher, threads may share this memory, and nobody reads the counts. */
.Lcount:
    jump_if_orphaned .Lleave
    sub x9, x15, #COUNTER_HEADER_SIZE
    tbnz x16, #ARC_HOOKED_BIT, .Lsite_is_in_caller
    ldp x1, x0, [x9, #IN_COUNTERS(COUNTER_JUMP_STACK)]
    cmp sp, x1
    b.ne .Lwalk

/* From here to runtime_lost, the program's own memory is read. */
label walk

/* The note may be stale: the jump went to code with no probes, which has returned since. A PLT entry
 * is followed only now, since its slot may not have been bound at the jump. */
    cmp x0, x16
    b.eq .Ltail_called
    cmn x0, #1
    b.eq runtime_lost
    look_up
    sub x1, x1, #RULE_LINKAGE
    tst x1, #RULE_KIND_MASK
    b.ne .Lwalk
    ldr x1, [x1]
    cmp x1, x16
    b.ne .Lwalk
.Ltail_called:
    ldr x17, [x9, #IN_COUNTERS(COUNTER_JUMP_END)]
    mov x8, x17
    b .Lhave_caller

.Lwalk:
    add x5, sp, #FRAME_SIZE
    mov x6, x29
    mov x7, #WALK_MAX_FRAMES
    mov x30, x17
.Lnext_frame:
    sub x0, x30, #1
    look_up
    cbnz x1, 1f
    add x1, x0, #1
    stp x1, x6, [x9, #IN_COUNTERS(COUNTER_ASKED_ADDRESS)]
    str x5, [x9, #IN_COUNTERS(COUNTER_ASKED_STACK)]
    ask REQUEST_RULE
1:
    mov x8, x1
    and x2, x8, #RULE_KIND_MASK
    cmp x2, #RULE_BY_STACK_POINTER
    b.lo .Lno_frame
    csel x3, x5, x6, eq
    add x3, x3, x8, lsr #32
    sub x4, x3, x5
    sub x4, x4, #1
    mov x2, #WALK_MAX_FRAME_SIZE
    cmp x4, x2
    b.hs runtime_lost
    mov x5, x3
    sbfx x0, x8, #16, #16
    cbz x0, 1f
    add x0, x5, x0
    load_from_stack x6
1:
    ubfx x0, x8, #RULE_RETURN_SHIFT, #RULE_RETURN_BITS
    sub x0, x5, x0, lsl #3
    sub x0, x0, #8
    load_from_stack x30
    hint #7 /* xpaclri */
    subs x7, x7, #1
    b.ne .Lnext_frame

/* The launcher also sends a thread here if a walk faults, on a page that has gone since it said
 * that the page could be read. */
label lost
    mov x8, #RULE_UNKNOWN
    b .Lhave_caller

.Lno_frame:
    cmp x2, #RULE_PROBED
    b.eq .Lprobed
    cmp x2, #RULE_ROOT
    b.eq 1f
    cmp x2, #RULE_NO_CODE
    b.ne runtime_lost
    cmp x7, #WALK_MAX_FRAMES
    b.ne runtime_lost
1:
    mov x8, #RULE_ROOT
    b .Lhave_caller
.Lprobed:
    add x8, x0, #1
    cmp x7, #WALK_MAX_FRAMES
    b.ne .Lhave_caller
.Lsite_is_in_caller:
    mov x8, #0
    b .Lfind_entry
.Lhave_caller:
    orr x16, x16, #(1 << ARC_HAS_CALLER_BIT)

/* w0 is the place of an entry, x1 its address, w5 the table's mask and w6 its load. */
.Lfind_entry:
    add w0, w16, w17, lsl #3
    add w0, w0, w8
    constant w1, HASH_FACTOR
    mul w0, w0, w1
    lsr w0, w0, #ARC_HASH_SHIFT
    ldp w5, w6, [x9, #IN_COUNTERS(COUNTER_TABLE_MASK)]
.Ltry_entry:
    and w0, w0, w5
    add x1, x15, #RING_DATA
    add x1, x1, x0
    ldp x2, x3, [x1, #ARC_SITE]
    ldr x4, [x1, #ARC_CALLER]
    cbz x3, .Lfree_entry
    cmp x3, x16
    ccmp x2, x17, #0, eq
    ccmp x4, x8, #0, eq
    b.eq .Ladd_one
    add w0, w0, #ARC_ENTRY_SIZE
    cmp w5, #(ARC_TABLE_SPARSE_SIZE / 2)
    b.hs .Ltry_entry
    add w6, w6, #1
    str w6, [x9, #IN_COUNTERS(COUNTER_TABLE_LOAD)]
    cmp w5, w6
    b.hs .Ltry_entry

.Lgrow_table:
    ldr w2, [x9, #IN_COUNTERS(COUNTER_LARGEST_MASK)]
    cmp w5, w2
    b.hs 1f
    lsl w5, w5, #1
    add w5, w5, #ARC_ENTRY_SIZE
    str w5, [x9, #IN_COUNTERS(COUNTER_TABLE_MASK)]
    b .Lfind_entry
1:
    ask REQUEST_TABLE
    b .Lfind_entry

.Lfree_entry:
    cmp w5, w6
    b.lo .Lgrow_table
    add w6, w6, #ARC_ENTRY_LOAD
    str w6, [x9, #IN_COUNTERS(COUNTER_TABLE_LOAD)]
    str x17, [x1, #ARC_SITE]
    str x8, [x1, #ARC_CALLER]
    add x2, x1, #ARC_CALLEE
    stlr x16, [x2]
.Ladd_one:
    ldr x2, [x1, #ARC_CALLS]
    add x2, x2, #1
    str x2, [x1, #ARC_CALLS]
label counted
    ldr x1, [x9, #IN_COUNTERS(COUNTER_JUMP_STACK)]
    cmp sp, x1
    b.ne .Lleave
    str xzr, [x9, #IN_COUNTERS(COUNTER_JUMP_STACK)]

/* Every entry ends here. A call that comes this far without being counted has no launcher. */
.Lleave:
    ldp x0, x30, [sp, #FRAME_FLAGS]
    msr nzcv, x0
    ldp x0, x1, [sp, #FRAME_X0_TO_X9]
    ldp x2, x3, [sp, #FRAME_X0_TO_X9 + 16]
    ldp x4, x5, [sp, #FRAME_X0_TO_X9 + 32]
    ldp x6, x7, [sp, #FRAME_X0_TO_X9 + 48]
    ldp x8, x9, [sp, #FRAME_X0_TO_X9 + 64]
    br x30
