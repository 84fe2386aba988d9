/* The memory that stubs share with the launcher. Included from assembly too.
 *
 * A ring is a header page and a power-of-two number of segments. A stub appends its event and only
 * then looks at where it ended: in the first RING_SLACK bytes of a segment, it calls the runtime,
 * which closes the segment behind it and moves past the slack of the next free one. */
#pragma once

#define RING_SEGMENT_SHIFT 16
#define RING_SEGMENT_SIZE 0x10000
#define RING_SLACK 256
#define RING_MAX_SEGMENTS 256
#define RING_DATA 4096

/* A thread's ring register points past the header, which makes the stores of an event shorter. */
#define RING_POSITION (0 - RING_DATA)
#define RING_MASK (64 - RING_DATA)
#define RING_TIMED (68 - RING_DATA)
#define RING_BELL (72 - RING_DATA)
#define RING_OWNER (80 - RING_DATA)
#define RING_SEQUENCE (88 - RING_DATA)
#define RING_READING (128 - RING_DATA)
#define RING_REQUEST (192 - RING_DATA)
#define RING_FULL (196 - RING_DATA)
#define RING_ASKED (200 - RING_DATA)
#define RING_ENDS (1024 - RING_DATA)
#define RING_OPENED (2048 - RING_DATA)

#ifndef __ASSEMBLER__
#include "base/types.h"

/* Fields that different cores write are a cache line apart. */
struct ring_header {
    /* Where the next event goes, from RING_DATA. Storing it commits an event. */
    uint32_t position;

    _Alignas(64) uint32_t mask; /* The number of segments, less one. */
    uint32_t timed;
    target_addr bell;     /* A byte, set when the launcher should look at this ring. */
    target_addr owner;    /* A robust futex that the launcher holds while it lives. */
    target_addr sequence; /* The counter behind sequence numbers. */

    _Alignas(64) uint32_t reading; /* The segment that the launcher is in. */

    _Alignas(64) uint32_t request; /* While the thread waits for an answer, its id plus one. */
    uint32_t full;                 /* Set while it waits for a segment. */
    uint64_t asked;                /* If timed, the tick of its last request. */

    _Alignas(1024) uint32_t ends[RING_MAX_SEGMENTS]; /* The position at which each was closed. */
    uint64_t opened[RING_MAX_SEGMENTS];              /* If timed, the tick when each was opened. */
};

#define RING_FIELD_AT(field, offset)                                                               \
    _Static_assert(offsetof(struct ring_header, field) == (offset) + RING_DATA, #field)
_Static_assert(sizeof(struct ring_header) == RING_DATA, "the header is one page");
RING_FIELD_AT(mask, RING_MASK);
RING_FIELD_AT(timed, RING_TIMED);
RING_FIELD_AT(bell, RING_BELL);
RING_FIELD_AT(owner, RING_OWNER);
RING_FIELD_AT(sequence, RING_SEQUENCE);
RING_FIELD_AT(reading, RING_READING);
RING_FIELD_AT(request, RING_REQUEST);
RING_FIELD_AT(full, RING_FULL);
RING_FIELD_AT(asked, RING_ASKED);
RING_FIELD_AT(ends, RING_ENDS);
RING_FIELD_AT(opened, RING_OPENED);
#endif
