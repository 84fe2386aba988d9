/* The functions of capstone, which is loaded on first use (arch/decoding_library.h). */
#pragma once

#include <capstone/capstone.h>

#include "arch/decoding_library.h"

#define CAPSTONE_FUNCTIONS(each)                                                                   \
    each(open) each(close) each(option) each(malloc) each(free) each(disasm) each(disasm_iter)     \
        each(regs_access)

/* Each is the function that has cs_ before its name. */
#define CAPSTONE_MEMBER(name) __typeof__(cs_##name) *(name);
extern struct capstone {
    CAPSTONE_FUNCTIONS(CAPSTONE_MEMBER)
} capstone;

/* A handle, or 0. The functions may be called only once this has given a handle. */
csh capstone_open(cs_arch arch, cs_mode mode);
