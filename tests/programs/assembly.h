/* Functions in assembly, packed with no padding between them. */
/* clang-format off */
#define BEGIN(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define LABEL(name) .globl name; name:

#ifdef __aarch64__
#define PUSH(first, second) stp first, second, [sp, -16]!; .cfi_adjust_cfa_offset 16
#define POP(first, second) ldp first, second, [sp], 16; .cfi_adjust_cfa_offset -16
#define ENTER PUSH(x29, x30); .cfi_rel_offset x29, 0; .cfi_rel_offset x30, 8
#define LEAVE POP(x29, x30); .cfi_restore x29; .cfi_restore x30
#define ADDRESS(register, name) adrp register, name; add register, register, :lo12:name
#else
#define PUSH(register) push register; .cfi_adjust_cfa_offset 8
#define POP(register) pop register; .cfi_adjust_cfa_offset -8
#endif

.section .note.GNU-stack, "", @progbits
.text
