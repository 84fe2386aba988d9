/* Makes a module large, with FILLER_KB functions of a kilobyte each that never run. */
#pragma once

#define FILLER_TEXT(number) #number
#define FILLER_FUNCTIONS(count)                                                                    \
    __asm__(".pushsection .text\n"                                                                 \
            ".macro filler\n"                                                                      \
            ".type filler\\@, @function\n"                                                         \
            "filler\\@:\n"                                                                         \
            ".fill 127, 8, 0x24848b48\n" /* mov 0(%rsp), %rax */                                   \
            ".fill 8, 1, 0xc3\n"                                                                   \
            ".size filler\\@, 1024\n"                                                              \
            ".endm\n"                                                                              \
            ".rept " FILLER_TEXT(count) "\nfiller\n.endr\n"                                        \
                                        ".popsection")

#ifdef FILLER_KB
FILLER_FUNCTIONS(FILLER_KB);
#endif
