/* Seeded random machine code that is hard to probe: tiny instructions, no or little padding, and
 * branches, tables and tail calls that land everywhere. It always ends, and it can be run. */
#pragma once

#include "arch/planner.h"
#include "tests/unit_support/random.h"

#define RANDOM_CODE_TEXT 0x1000
#define RANDOM_CODE_DATA 0x5000
#define RANDOM_CODE_SIZE 0x8000

/* A module as it would be in memory, linked at 0. Each function takes a value in eax and fuel for
 * its loops in ecx, returns a value in eax, and may change only those, rdx and rsi. */
struct random_code {
    uint8_t bytes[RANDOM_CODE_SIZE];
    struct planner_input input;
};

/* The caller frees `input`. */
void random_code_make(struct random_code *out, uint64_t seed);
