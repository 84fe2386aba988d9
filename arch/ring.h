/* The memory that stubs share with the launcher. Included from assembly too.
 *
 * A ring is a header page and a power-of-two number of segments. A stub appends its event and only
 * then looks at where it ended: if that is in the first RING_SLACK bytes of the next segment, it
 * takes its slow path to the runtime, the code that all stubs share. That closes the full segment,
 * waits for a free one, and sets the position to just past that one's slack. */
#pragma once

#define RING_SEGMENT_SHIFT 16
#define RING_SEGMENT_SIZE 0x10000
#define RING_SLACK 256
#define RING_MAX_SEGMENTS 256
#define RING_DATA 4096

/* A thread's ring register points this far below the ring's data, and a position includes the same
 * amount. Should the program point the register at memory of its own, a stub's first access is so
 * far from that memory that it faults, and the launcher can step in before anything is written.
 * It is a multiple of the largest ring's size. */
#define RING_ORIGIN 0x7f000000

#define RING_HEADER (RING_ORIGIN - RING_DATA)
#define RING_POSITION (RING_HEADER + 0)
#define RING_MASK (RING_HEADER + 64)
#define RING_TIMED (RING_HEADER + 68)
#define RING_READY_FLAG (RING_HEADER + 72)
#define RING_OWNER (RING_HEADER + 80)
#define RING_SEQUENCE (RING_HEADER + 88)
#define RING_READING (RING_HEADER + 128)
#define RING_REQUEST (RING_HEADER + 192)
#define RING_FULL (RING_HEADER + 196)
#define RING_ASKED (RING_HEADER + 200)
#define RING_SPINS (RING_HEADER + 256)
#define RING_CLOSED (RING_HEADER + 264)
#define RING_CHANGES (RING_HEADER + 320)
#define RING_VALID_AT (RING_HEADER + 328)
#define RING_ASKED_ABOUT (RING_HEADER + 336)
#define RING_JUST_ANSWERED (RING_HEADER + 344)
#define RING_RANGES_SIZE (RING_HEADER + 348)
#define RING_RANGES (RING_HEADER + 352)
#define RING_ENDS (RING_HEADER + 1024)
#define RING_OPENED (RING_HEADER + 2048)

/* What the runtime notes in `opened` for each segment. */
#define RING_NOTES_NOTHING 0
#define RING_NOTES_TICK 1 /* When it was opened. */
#define RING_NOTES_WAIT 2 /* How many ticks that took, from the closing of the one before. */

#define RING_MAX_RANGES 32
#define RING_MAX_TEXT 200

/* In the end of a range. */
#define RANGE_UNREADABLE 1

#ifndef __ASSEMBLER__
#include "base/types.h"

struct vouched_range {
    target_addr start, end;
};

/* What the launcher has told a thread's fetches about its memory (arch/fetch.h). */
struct vouched_ranges {
    target_addr changes; /* The counter of changes to the mappings. */
    uint64_t valid_at;   /* Its value when the list was last emptied. */
    target_addr asked_about;
    uint32_t just_answered;
    uint32_t size;                               /* Of the list, in bytes. */
    struct vouched_range items[RING_MAX_RANGES]; /* The latest is last, and is tried first. */
};

/* Fields that different cores write are a cache line apart. */
struct ring_header {
    /* Where the next event goes, from RING_DATA, plus RING_ORIGIN. Storing it commits an event. */
    uint32_t position;

    _Alignas(64) uint32_t mask; /* The number of segments, less one. */
    uint32_t timed;             /* One of RING_NOTES_. */
    target_addr ready_flag;     /* A byte, set when the launcher should look at this ring. */
    target_addr owner;          /* A robust futex that the launcher holds while it lives. */
    target_addr sequence;       /* The counter behind sequence numbers. */

    _Alignas(64) uint32_t reading; /* The segment that the launcher is in. */

    _Alignas(64) uint32_t request; /* While the thread waits for an answer, its id plus one. */
    uint32_t full;                 /* Set while it waits for a segment. */
    uint64_t asked;                /* If timed, the tick of its last request. */

    _Alignas(64) uint64_t spins; /* The rounds of its waits, since the launcher last took them. */
    uint64_t closed; /* With RING_NOTES_WAIT, while it is between two segments: since which tick. */

    _Alignas(64) struct vouched_ranges vouched;

    _Alignas(1024) uint32_t ends[RING_MAX_SEGMENTS]; /* The position at which each was closed. */
    uint64_t opened[RING_MAX_SEGMENTS];              /* See RING_NOTES_NOTHING. */
};

#define RING_FIELD_AT(field, offset)                                                               \
    _Static_assert(offsetof(struct ring_header, field) == (offset)-RING_HEADER, #field)
_Static_assert(sizeof(struct ring_header) == RING_DATA, "the header is one page");
RING_FIELD_AT(mask, RING_MASK);
RING_FIELD_AT(timed, RING_TIMED);
RING_FIELD_AT(ready_flag, RING_READY_FLAG);
RING_FIELD_AT(owner, RING_OWNER);
RING_FIELD_AT(sequence, RING_SEQUENCE);
RING_FIELD_AT(reading, RING_READING);
RING_FIELD_AT(request, RING_REQUEST);
RING_FIELD_AT(full, RING_FULL);
RING_FIELD_AT(asked, RING_ASKED);
RING_FIELD_AT(spins, RING_SPINS);
RING_FIELD_AT(closed, RING_CLOSED);
RING_FIELD_AT(vouched.changes, RING_CHANGES);
RING_FIELD_AT(vouched.valid_at, RING_VALID_AT);
RING_FIELD_AT(vouched.asked_about, RING_ASKED_ABOUT);
RING_FIELD_AT(vouched.just_answered, RING_JUST_ANSWERED);
RING_FIELD_AT(vouched.size, RING_RANGES_SIZE);
RING_FIELD_AT(vouched.items, RING_RANGES);
RING_FIELD_AT(ends, RING_ENDS);
RING_FIELD_AT(opened, RING_OPENED);
#endif
