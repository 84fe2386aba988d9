/* The shared memory that holds the rings of one executed image and of its fork children. The target
 * can write to all of it, so nothing that is read from it is trusted. */
#pragma once

#include <pthread.h>

#include "base/array.h"
#include "base/error.h"
#include "launcher/rings/ring.h"

/* This many bytes at its start are left for a journal of what was done to the target. */
#define ARENA_JOURNAL_SIZE 2112

/* Of a limit on address space, the program keeps all but this share. */
#define ARENA_ADDRESS_SPACE_SHARE 16

/* A ring of so many segments is enough for a busy thread, while the launcher has a core. */
#define ARENA_LARGE_RING 64

/* A part of an arena, as the launcher has it mapped. */
struct arena_pages {
    void *start;
    size_t size;
};

typedef ARRAY(struct arena_pages) arena_page_list;

struct arena {
    unsigned users;
    int fd; /* Of its file, which ends at `used`. With -1, the file ends at `usable`. */
    struct arena_header *header;
    pthread_mutex_t *owner; /* Tells stubs that the launcher lives. */
    target_addr address;
    size_t size, used;
    size_t usable;              /* From its start. */
    ARRAY(struct ring *) rings; /* In the order of their ready flags. */
    ARRAY(struct ring *) free_rings;
    ARRAY(struct ring *) spares; /* Large rings of no thread, whose memory is not lent out. */
    unsigned spare_count;        /* Of all spares, also those whose memory is lent out. */

    struct ring_header *discarding; /* See arena_discarding_ring. */
    size_t counter_bytes;           /* Of each ring that is taken from now on. */
    arena_page_list given_back;     /* For arena_borrow to use again. */

    struct arena **list, *prev, *next;
};

/* The size that fits the limits of the process `pid` and of the launcher, or 0 if none does.
 * `others` is the list of the arenas that exist. */
size_t arena_size_for(pid_t pid, const struct arena *others, bool holds_counters);

/* Sizes and maps the memfd `fd`, which the target has mapped at `address`, and links the arena into
 * `list` for as long as it lives. */
MUST_CHECK struct error *arena_create(int fd, target_addr address, size_t size, struct arena **list,
                                      struct arena **out);

struct arena *arena_share(struct arena *arena);
void arena_release(struct arena *arena);

/* A byte for ring_directory_set_miss_flag. */
const uint8_t *arena_miss_flag(const struct arena *arena);

/* Makes its stubs behave as if the launcher had died: they never wait again. */
void arena_abandon(struct arena *arena);

/* Zeroed pages of the arena, or NULL if there is no room. */
void *arena_reserve(struct arena *arena, size_t size);

/* The same for pages that are needed only for a time, and may hold anything. */
struct arena_pages arena_borrow(struct arena *arena, size_t size);
void arena_give_back(struct arena *arena, struct arena_pages pages);

/* Where the target has a byte of the arena. */
target_addr arena_address_of(const struct arena *arena, const void *byte);

/* The parts of these bytes that may not be zero, in order. Reading any other gives it memory. */
arena_page_list arena_written_parts(const struct arena *arena, void *start, size_t size);

/* From now on, each ring that is taken has at least so many bytes for counters (arch/counters.h),
 * and so has the discarding ring. False if there is no room. */
bool arena_hold_counters(struct arena *arena, size_t bytes);

/* From now on uses no more than its first `size` bytes, or those that are in use. */
void arena_shrink(struct arena *arena, size_t size);

/* An empty ring, or NULL if there is no room. `notes` is one of RING_NOTES_. */
struct ring *arena_take_ring(struct arena *arena, void *user, uint32_t notes, bool shares_core);
void arena_return_ring(struct ring *ring);

/* Swaps an empty ring's memory for that of a larger spare ring, or swaps it
 * back. Its thread must be stopped outside any stub, and be given the new address. */
void arena_enlarge_ring(struct ring *ring);
void arena_restore_ring(struct ring *ring);

/* Leaves the ring that was returned last to the thread that had it, which will never wait on it. */
void arena_disown_ring(struct ring *ring);

/* A ring that nobody reads and that never makes a thread wait. Any number of threads can use it. */
target_addr arena_discarding_ring(const struct arena *arena);

/* The next ring from `*index` on whose ready flag is set, or NULL. Clears that flag. A thread sets
 * it when it closes a segment or makes a request. */
struct ring *arena_next_ready(struct arena *arena, size_t *index);

/* The next sequence number that a thread will take. */
uint64_t arena_sequence(const struct arena *arena);
