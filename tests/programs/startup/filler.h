/* Makes a module large, with FILLER_KB functions of a kilobyte each that never run. */
#pragma once

#include "machine.h"

/* Loads from the stack, and then returns. */
#define FILLER_BODY                                                                                \
    BY_MACHINE(".fill 127, 8, 0x24848b48; .fill 8, 1, 0xc3\n",                                     \
               ".rept 255; ldr x0, [sp]; .endr; ret\n")

#define FILLER_TEXT(number) #number
#define FILLER_FUNCTIONS(count)                                                                    \
    __asm__(".pushsection .text\n"                                                                 \
            ".macro filler\n"                                                                      \
            ".type filler\\@, @function\n"                                                         \
            "filler\\@:\n" FILLER_BODY ".size filler\\@, 1024\n"                                   \
            ".endm\n"                                                                              \
            ".rept " FILLER_TEXT(count) "\nfiller\n.endr\n"                                        \
                                        ".popsection")

#ifdef FILLER_KB
FILLER_FUNCTIONS(FILLER_KB);
#endif
