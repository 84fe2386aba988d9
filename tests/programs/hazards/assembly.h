/* Functions in assembly, packed with no padding between them. */
/* clang-format off */
#define BEGIN(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define PUSH(register) push register; .cfi_adjust_cfa_offset 8
#define POP(register) pop register; .cfi_adjust_cfa_offset -8

.section .note.GNU-stack, "", @progbits
.text
