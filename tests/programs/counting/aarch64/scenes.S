#include "assembly.h"

    .macro listed table, name, body
    .p2align 4
BEGIN(\name\()_\@)
    \body
END(\name\()_\@)
    .pushsection .data.rel.ro.\table, "aw"
    .quad \name\()_\@
    .popsection
    .endm

    .macro call_argument
    ENTER
    blr x0
    LEAVE
    ret
    .endm

    .irp table, callers, callees
    .pushsection .data.rel.ro.\table, "aw"
    .p2align 3
    .globl \table
\table:
    .popsection
    .endr

    .rept 256
    listed callers, caller, call_argument
    listed callees, callee, ret
    .endr

    .irp name, jump_to, jump_again
BEGIN(\name)
    nop
    br x1
END(\name)
    .endr

/* Adds 1 to x0 if the last comparison found its first operand less. */
BEGIN(takes_carry)
    cinc x0, x0, lt
    ret
END(takes_carry)

BEGIN(keeps_flags)
    mov x2, 7
    ret
END(keeps_flags)

/* Calls both directly, and then both through a pointer. */
BEGIN(carry_caller)
    ENTER
    mov x1, x0
    mov x0, 0
    cmp x1, 50
    bl keeps_flags
    bl takes_carry
    adr x3, keeps_flags
    cmp x1, 50
    blr x3
    adr x3, takes_carry
    blr x3
    LEAVE
    ret
END(carry_caller)

/* Their unwind tables take the first argument for the return address. */
    .irp name, hidden_miscounted, hidden_miscounted_too
BEGIN(\name)
    PUSH(x30, x0)
    .cfi_rel_offset x30, 8
    blr x1
    POP(x30, x0)
    ret
END(\name)
    .endr

/* Its table says that x29 leads to its frame. That is true only if its first argument is 0. */
BEGIN(hidden_misleading)
    ENTER
    mov x29, sp
    .cfi_def_cfa_register x29
    cmp x0, 0
    csel x29, x0, x29, ne
    blr x1
    ldp x29, x30, [sp], 16
    ret
END(hidden_misleading)

/* It goes on in the next function with no jump. */
BEGIN(runs_on)
    add x0, x0, 1
    add x0, x0, 0
END(runs_on)

BEGIN(run_into)
    add x0, x0, 1
    ret
END(run_into)

/* The same, where its last instruction cannot be moved to a probe. */
BEGIN(runs_on_unseen)
    add x0, x0, 1
    hint 34 /* bti c */
END(runs_on_unseen)

BEGIN(run_into_unseen)
    add x0, x0, 1
    ret
END(run_into_unseen)
