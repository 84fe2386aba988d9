/* What count_runtime.S and the entry probes that jump to it must agree on. Included from assembly
 * too. */
#pragma once

#include "arch/counters.h"

/* An arc's place in the table comes from its callee plus eight times its site, in 32 bits. That is
 * multiplied, shifted and masked. */
#define ARC_HASH_FACTOR 0x61c88647
#define ARC_HASH_SHIFT 10

/* Where the return address is, above the stack pointer of an entry probe. */
#define COUNT_FRAME_SIZE 160

/* A word of that frame which the probe does not use. The runtime may keep its way back there. */
#define COUNT_WAY_BACK 16

/* The runtime keeps rcx, rdx, rsi, rdi and r8 to r11 here, in this order. */
#define COUNT_SAVED_REGISTERS COUNTER_SCRATCH
