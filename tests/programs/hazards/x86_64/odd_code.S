#include "assembly.h"

BEGIN(marked)
    endbr64
    lea 1000(%rdi), %rax
    ret
END(marked)

/* Its table looks like padding, returns and calls. */
BEGIN(data_inside)
    lea 1f(%rip), %rax
    movzbl (%rax,%rdi), %eax
    ret
1:  .byte 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0xc3, 0xe8, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0, 0, 0xc3
END(data_inside)

BEGIN(data_after)
    lea 1f(%rip), %rax
    movzbl (%rax,%rdi), %eax
    test %eax, %eax
    jz 2f
    nop
2:  ret
END(data_after)
1:  .fill 16, 1, 0x90

/* The paths that hold these instructions are never taken. */
BEGIN(undecodable)
    lea 1000(%rdi), %rax
    test %rdi, %rdi
    js 1f
    ret
1:  .byte 0x06, 0x0f, 0x04, 0xd6
    ret
END(undecodable)

BEGIN(newer_instructions)
    lea 1000(%rdi), %rax
    test %rdi, %rdi
    jns 1f
    vaddps {rn-sae}, %zmm1, %zmm2, %zmm3
    vpternlogd $0xc3, 64(%rdi), %zmm1, %zmm2
    kmovq %k1, %rax
    vpdpbusd %zmm1, %zmm2, %zmm3
    ud1 0xc3(%rax), %eax
1:  ret
END(newer_instructions)

/* The branch skips a prefix, into the middle of an instruction. */
BEGIN(skips_prefix)
    test $1, %sil
    jz 1f
    lock
1:  incq (%rdi)
    ret
END(skips_prefix)
