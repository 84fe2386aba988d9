/* What the sequences in stubs, the runtime that they jump to and the launcher must agree on.
 * Included from assembly too. */
#pragma once

#include "arch/counters.h"

/* A sequence's frame. Its first store is to the lowest address, so only that one can find the end
 * of the stack. The sequence has four registers to itself:
 *
 *   x15        The header of the thread's ring.
 *   x16, x17   Operands, and the runtime's results.
 *   x30        The way back from the runtime.
 *
 * The runtime keeps x0 to x9 and the flags in the same frame. The top is the red zone. */
#define FRAME_SIZE 160
#define FRAME_X16_X17 0
#define FRAME_X15_X30 16
#define FRAME_LENGTH 32 /* Of a text that is being fetched. */
#define FRAME_X0_TO_X9 48
#define FRAME_FLAGS 128
#define FRAME_WAY_BACK 136

/* The offsets of a field from the ring's header, and from the counter header. */
#define IN_RING(field) ((field)-RING_HEADER)
#define IN_COUNTERS(field) ((field)-COUNTER_HEADER)

/* A position's bits that are its offset in the ring. */
#define POSITION_BITS 24

/* The directory (ring_directory.c). A slot is the complement of a thread pointer, and the header of
 * that thread's ring. A search goes on from the slot that the hash names, up to an empty one. The
 * slot after the last is always empty, and has the ring for a thread that is not found, or 0. The
 * word after that is the address of the miss flag. */
#define DIRECTORY_ALIGNMENT 0x10000
#define DIRECTORY_SLOT_SHIFT 4
#define DIRECTORY_FOLD 16
#define DIRECTORY_HASH_SHIFT 12
#define DIRECTORY_HASH_BITS 16
#define DIRECTORY_TABLE_SIZE 0x200000

/* In place of a text's length: it ends in a zero. */
#define LENGTH_OF_STRING (-1)

#ifndef __ASSEMBLER__
/* The runtime is copied to the start of every stub area. runtime.S says what each entry does. */
extern const uint8_t runtime_start[], runtime_directory[], runtime_find_ring[],
    runtime_next_segment[], runtime_request[], runtime_count[], runtime_check[],
    runtime_copy_text[], runtime_saved[], runtime_reads_text[], runtime_walk[], runtime_lost[],
    runtime_counted[], runtime_end[];

static inline size_t runtime_offset(const uint8_t *label)
{
    return (size_t)(label - runtime_start);
}

/* The counter runs at anything from 24 MHz to 1 GHz. A tick is its value shifted left by this,
 * which gives between 2.1 and 4.3 ticks a nanosecond. */
unsigned ticks_shift(void);
#endif
