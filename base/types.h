/* Kinds of number that must not be mixed up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* An address in a running target. Never a pointer here. */
typedef uint64_t target_addr;

/* An address as an ELF file states it. Adding the module's load bias gives a target_addr. */
typedef uint64_t link_addr;

/* A kernel thread id. pid_t is kept for processes. */
typedef pid_t tid_t;

/* "No such entry", in any 32-bit index. */
#define NO_INDEX UINT32_MAX

/* A product with this has all of a key's bits mixed into its top ones. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* -1, 0 or 1, for qsort and bsearch. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
