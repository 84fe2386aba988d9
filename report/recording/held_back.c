#include "report/recording/held_back.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"

/* A thread that ended longer ago than the time to keep is dropped, unless it is among so many that
 * ended last. */
#define KEPT_ENDED_THREADS 64

struct held_chunk {
    struct compressed_chunk whole, extract;
    struct held_chunk *prev, *next;
};

struct held_thread {
    uint32_t number;
    struct held_chunk *chunks; /* The oldest first. */
    size_t bytes;
    uint64_t last_ns;
    bool has_crashed;
    struct held_thread *prev, *next; /* In `ended`, or `prev` is NULL. */
    UT_hash_handle hh;
};

static struct held_thread *find_thread(struct held_back *held, uint32_t number)
{
    struct held_thread *thread;
    HASH_FIND(hh, held->threads, &number, sizeof number, thread);
    if (!thread) {
        thread = NEW(struct held_thread);
        thread->number = number;
        HASH_ADD(hh, held->threads, number, sizeof number, thread);
    }
    return thread;
}

static size_t size_of(const struct held_chunk *chunk)
{
    return sizeof *chunk + chunk->whole.body.count + chunk->extract.body.count;
}

/* Writes either the whole of the thread's oldest chunk, or its extract. */
static void release_oldest(struct held_back *held, struct held_thread *thread, bool whole)
{
    struct held_chunk *chunk = thread->chunks;
    DL_DELETE(thread->chunks, chunk);
    thread->bytes -= size_of(chunk);
    held->bytes -= size_of(chunk);
    if (!whole)
        held->dropped_until_ns = MAX(held->dropped_until_ns, chunk->whole.header.span.to_ns);
    struct compressed_chunk written = whole ? chunk->whole : chunk->extract;
    if (written.body.count || written.failure)
        chunk_write_compressed(held->file, written);
    free(whole ? chunk->extract.body.items : chunk->whole.body.items);
    free(chunk);
}

static void leave_ended(struct held_back *held, struct held_thread *thread)
{
    if (!thread->prev)
        return;
    DL_DELETE(held->ended, thread);
    thread->prev = NULL;
    held->ended_count--;
}

static void release_thread(struct held_back *held, struct held_thread *thread, bool whole)
{
    while (thread->chunks)
        release_oldest(held, thread, whole);
    leave_ended(held, thread);
    HASH_DEL(held->threads, thread);
    free(thread);
}

/* The next chunk with which the thread's events could start, or NULL. */
static const struct held_chunk *next_start(const struct held_thread *thread)
{
    const struct held_chunk *chunk = thread->chunks ? thread->chunks->next : NULL;
    while (chunk && !(chunk->whole.header.flags & CHUNK_STANDS_ALONE))
        chunk = chunk->next;
    return chunk;
}

static void drop_up_to(struct held_back *held, struct held_thread *thread,
                       const struct held_chunk *start)
{
    while (thread->chunks != start)
        release_oldest(held, thread, false);
}

/* False if no thread has more than it needs to be read at all. */
static bool shorten_largest(struct held_back *held)
{
    struct held_thread *largest = NULL;
    for (struct held_thread *thread = held->threads; thread; thread = thread->hh.next)
        if ((!largest || thread->bytes > largest->bytes) && next_start(thread))
            largest = thread;
    if (largest)
        drop_up_to(held, largest, next_start(largest));
    else if (held->ended)
        release_thread(held, held->ended, false);
    else
        return false;
    return true;
}

void held_back_add(struct held_back *held, struct compressed_chunk whole,
                   struct compressed_chunk extract, uint64_t reached_ns)
{
    struct held_thread *thread = find_thread(held, whole.header.thread);
    struct held_chunk *chunk = NEW(struct held_chunk);
    *chunk = (struct held_chunk){whole, .extract = extract};
    DL_APPEND(thread->chunks, chunk);
    leave_ended(held, thread);
    thread->bytes += size_of(chunk);
    held->bytes += size_of(chunk);
    thread->last_ns = whole.header.span.to_ns;

    for (const struct held_chunk *start;
         (start = next_start(thread)) &&
         start->prev->whole.header.span.to_ns + held->keep_ns < reached_ns;)
        drop_up_to(held, thread, start);
    while (held->ended_count > KEPT_ENDED_THREADS &&
           held->ended->last_ns + held->keep_ns < reached_ns)
        release_thread(held, held->ended, false);
    while (held->bytes > HELD_BACK_MAX_BYTES && shorten_largest(held))
        held->was_full = true;
}

void held_back_note_crash(struct held_back *held, uint32_t number)
{
    struct held_thread *thread = find_thread(held, number);
    thread->has_crashed = true;
    if (thread->prev)
        release_thread(held, thread, true);
}

void held_back_end_thread(struct held_back *held, uint32_t number)
{
    struct held_thread *thread = find_thread(held, number);
    leave_ended(held, thread);
    if (thread->has_crashed || !thread->chunks) {
        release_thread(held, thread, true);
        return;
    }
    DL_APPEND(held->ended, thread);
    held->ended_count++;
}

void held_back_finish(struct held_back *held)
{
    while (held->threads)
        release_thread(held, held->threads, true);
}
