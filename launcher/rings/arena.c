#include "launcher/rings/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/cores.h"
#include "base/hash.h"
#include "base/kernel.h"
#include "launcher/target/procfs.h"

/* An arena has this much, and the smallest ring for each thread that the kernel allows. Only pages
 * that are written to take memory. */
#define BASE_SIZE (UINT64_C(1) << 30)
#define MAX_THREADS (UINT64_C(1) << 20)

/* Enough for the counters of 100,000 functions in each of some 10,000 threads. */
#define COUNTER_ROOM (UINT64_C(64) << 30)

/* The launcher maps every arena too. The nth gets no more than this divided by n. */
#define LAUNCHER_ADDRESS_SPACE (UINT64_C(4) << 40)

#define MIN_SEGMENTS 2

/* The throttle admits no more threads than there are cores, but one that goes quiet keeps its spare
 * ring for a time. */
#define SPARES_PER_CORE 2
#define MIN_SPARES 4

struct arena_header {
    uint8_t journal[ARENA_JOURNAL_SIZE];
    _Alignas(64) uint64_t sequence;
    _Alignas(64) uint64_t mapping_changes;
    _Alignas(64) uint32_t no_owner;
    uint8_t unread_flag;
    uint8_t miss_flag;
    _Alignas(64) uint8_t ready_flags[];
};

/* So many bytes of the owner are at the very end of the header's pages. */
#define OWNER_SHARED_SIZE sizeof(uint64_t)

/* The last segment spills into the start of a page of its own. */
static size_t ring_size(uint32_t segments)
{
    return RING_DATA + (size_t)segments * RING_SEGMENT_SIZE + page_bytes();
}

/* It has a ready flag for each ring that an arena of this size can hold. */
static size_t header_size(size_t arena_size)
{
    return page_ceiling(sizeof(struct arena_header) + arena_size / ring_size(MIN_SEGMENTS) +
                        OWNER_SHARED_SIZE);
}

static size_t preferred_size(const struct arena *others, bool holds_counters)
{
    static uint64_t threads;
    if (!threads)
        threads = procfs_thread_limit();
    size_t count = 1;
    for (; others; others = others->next)
        count++;
    return MIN(BASE_SIZE + MIN(threads, MAX_THREADS) * ring_size(MIN_SEGMENTS) +
                   (holds_counters ? COUNTER_ROOM : 0),
               LAUNCHER_ADDRESS_SPACE / count);
}

/* The launcher sizes the file, so the limit on file size that counts is its own. */
size_t arena_size_for(pid_t pid, const struct arena *others, bool holds_counters)
{
    struct rlimit file, space = {RLIM_INFINITY, RLIM_INFINITY}, own_space;
    getrlimit(RLIMIT_FSIZE, &file);
    getrlimit(RLIMIT_AS, &own_space);
    prlimit(pid, RLIMIT_AS, NULL, &space);
    size_t share = MIN(space.rlim_cur, own_space.rlim_cur) / ARENA_ADDRESS_SPACE_SHARE;
    size_t size =
        page_floor(MIN(preferred_size(others, holds_counters), MIN(file.rlim_cur, share)));
    return size >= header_size(size) + 2 * ring_size(MIN_SEGMENTS) ? size : 0;
}

target_addr arena_address_of(const struct arena *arena, const void *byte)
{
    return arena->address + (target_addr)((const uint8_t *)byte - (const uint8_t *)arena->header);
}

void arena_shrink(struct arena *arena, size_t size)
{
    arena->usable = MAX(arena->used, MIN(arena->usable, page_floor(size)));
}

void *arena_reserve(struct arena *arena, size_t size)
{
    if (page_ceiling(size) > arena->usable - arena->used ||
        (arena->fd >= 0 && ftruncate(arena->fd, (off_t)(arena->used + page_ceiling(size))) < 0))
        return NULL;
    void *start = (uint8_t *)arena->header + arena->used;
    arena->used += page_ceiling(size);
    return start;
}

struct arena_pages arena_borrow(struct arena *arena, size_t size)
{
    arena_page_list *unused = &arena->given_back;
    for (size_t i = unused->count; i--;) {
        struct arena_pages pages = unused->items[i];
        if (pages.size == size) {
            unused->items[i] = unused->items[--unused->count];
            return pages;
        }
    }
    return (struct arena_pages){arena_reserve(arena, size), size};
}

void arena_give_back(struct arena *arena, struct arena_pages pages)
{
    array_push(&arena->given_back, pages);
}

/* Unlike mincore, these seeks also find the pages that are swapped out. With no descriptor they
 * fail, and everything counts as written. */
arena_page_list arena_written_parts(const struct arena *arena, void *start, size_t size)
{
    arena_page_list parts = {0};
    uint8_t *base = (uint8_t *)arena->header;
    off_t end = (uint8_t *)start + size - base;
    for (off_t at = (uint8_t *)start - base; at < end;) {
        off_t data = lseek(arena->fd, at, SEEK_DATA);
        if (data >= end || (data < 0 && errno == ENXIO))
            break;
        data = MAX(data, at);
        off_t hole = lseek(arena->fd, data, SEEK_HOLE);
        at = hole > data ? MIN(hole, end) : end;
        array_push(&parts, (struct arena_pages){base + data, (size_t)(at - data)});
    }
    return parts;
}

static void connect_ring(const struct arena *arena, struct ring_header *header,
                         const void *ready_flag, const void *owner)
{
    header->position = RING_ORIGIN + RING_SLACK;
    header->ready_flag = arena_address_of(arena, ready_flag);
    header->owner = arena_address_of(arena, owner);
    header->sequence = arena_address_of(arena, &arena->header->sequence);
    header->vouched.changes = arena_address_of(arena, &arena->header->mapping_changes);
}

static void set_discarding_ring(struct arena *arena, void *header)
{
    arena->discarding = header;
    connect_ring(arena, header, &arena->header->unread_flag, &arena->header->no_owner);
}

/* Room to spare keeps the next few libraries from needing new rings. */
bool arena_hold_counters(struct arena *arena, size_t bytes)
{
    if (bytes <= arena->counter_bytes)
        return true;
    size_t size = page_ceiling(bytes + bytes / 2);
    uint8_t *memory = arena_reserve(arena, size + ring_size(0));
    if (!memory)
        return false;
    arena->counter_bytes = size;
    set_discarding_ring(arena, memory + size);
    return true;
}

/* Stubs read the first word of a robust mutex, where the kernel clears the owner when the launcher
 * dies. The mutex also holds the C library's pointers, which the target must not reach. So only its
 * start is in the arena. The launcher maps that page once more, with a private page behind it. */
static pthread_mutex_t *map_owner(int fd, size_t header_end)
{
    const int access = PROT_READ | PROT_WRITE;
    uint8_t *pages =
        mmap(NULL, 2 * page_bytes(), access, MAP_SHARED, fd, (off_t)(header_end - page_bytes()));
    if (pages == MAP_FAILED)
        return NULL;
    if (mmap(pages + page_bytes(), page_bytes(), access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
             -1, 0) != MAP_FAILED)
        return (pthread_mutex_t *)(pages + page_bytes() - OWNER_SHARED_SIZE);
    munmap(pages, 2 * page_bytes());
    return NULL;
}

static void unmap_owner(pthread_mutex_t *owner)
{
    munmap((uint8_t *)owner + OWNER_SHARED_SIZE - page_bytes(), 2 * page_bytes());
}

static const void *owner_in_header(const struct arena *arena)
{
    return (const uint8_t *)arena->header + header_size(arena->size) - OWNER_SHARED_SIZE;
}

static void hold_ownership(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    /* Nobody else takes it. A try tells ThreadSanitizer that it has no order among the locks. */
    (void)pthread_mutex_trylock(mutex);
}

/* Unlocking fails, and leaves the mutex on the library's list, unless it has the right owner. */
static void give_up_ownership(pthread_mutex_t *mutex)
{
    *(uint64_t *)mutex = (uint64_t)gettid();
    pthread_mutex_unlock(mutex);
}

/* Returns -1 if descriptors are scarce. */
static int keep_descriptor(int fd)
{
    int kept = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (kept < 0 || procfs_may_keep(kept, DESCRIPTOR_SAVES_TIME))
        return kept;
    close(kept);
    return -1;
}

struct error *arena_create(int fd, target_addr address, size_t size, struct arena **list,
                           struct arena **out)
{
    /* The file grows with its use, since mlockall brings in all of it. That takes a descriptor. */
    AUTO_CLOSE int kept = keep_descriptor(fd);
    size_t usable = kept < 0 ? MIN(size, BASE_SIZE) : size;
    /* With the discarding ring. */
    size_t used = header_size(size) + page_ceiling(ring_size(MIN_SEGMENTS));
    if (ftruncate(fd, (off_t)(kept < 0 ? usable : used)) < 0)
        return error_errno("cannot size the memory for events");
    pthread_mutex_t *owner = map_owner(fd, header_size(size));
    uint8_t *base =
        owner ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (base == MAP_FAILED) {
        struct error *error = error_errno("cannot map the memory for events");
        if (owner)
            unmap_owner(owner);
        return error;
    }

    struct arena *arena = NEW(struct arena);
    *arena = (struct arena){.users = 1,
                            .fd = kept,
                            .header = (struct arena_header *)base,
                            .owner = owner,
                            .address = address,
                            .size = size,
                            .used = used,
                            .usable = usable,
                            .list = list};
    kept = -1;
    hold_ownership(owner);
    set_discarding_ring(arena, base + header_size(size));
    DL_APPEND(*list, arena);
    *out = arena;
    return NULL;
}

struct arena *arena_share(struct arena *arena)
{
    arena->users++;
    return arena;
}

const uint8_t *arena_miss_flag(const struct arena *arena)
{
    return &arena->header->miss_flag;
}

void arena_abandon(struct arena *arena)
{
    *(volatile uint32_t *)arena->owner = 0;
}

void arena_release(struct arena *arena)
{
    if (--arena->users)
        return;
    DL_DELETE(*arena->list, arena);
    give_up_ownership(arena->owner);
    unmap_owner(arena->owner);
    munmap(arena->header, arena->size);
    cleanup_close(&arena->fd);
    array_each(ring, &arena->rings)
        free(*ring);
    array_free(&arena->rings);
    array_free(&arena->free_rings);
    array_free(&arena->spares);
    array_free(&arena->given_back);

    free(arena);
}

/* A ring must outlast a nap of the launcher, but a thousand of them must not take gigabytes. */
static uint32_t choose_segments(const struct arena *arena, bool shares_core)
{
    size_t rings = arena->rings.count;
    uint32_t segments = rings < 4     ? ARENA_LARGE_RING
                        : rings < 72  ? 16
                        : rings < 256 ? 4
                                      : MIN_SEGMENTS;
    /* On one core, it must outlast a time slice. */
    if (shares_core && !rings)
        segments = RING_MAX_SEGMENTS;
    while (segments > MIN_SEGMENTS &&
           ring_size(segments) > (arena->usable - arena->used) / (8 + rings * 4))
        segments /= 2;
    return segments;
}

static struct ring *make_ring(struct arena *arena, uint32_t segments)
{
    uint8_t *memory = arena_reserve(arena, arena->counter_bytes + ring_size(segments));
    if (!memory)
        return NULL;
    struct ring *ring = NEW(struct ring);
    ring->arena = arena;
    ring->segments = segments;
    ring->counter_bytes = arena->counter_bytes;
    ring->header = (struct ring_header *)(memory + ring->counter_bytes);
    ring->address = arena_address_of(arena, ring->header + 1);
    ring->header->mask = segments - 1;
    ring->index = (uint32_t)arena->rings.count;
    connect_ring(arena, ring->header, &arena->header->ready_flags[ring->index],
                 owner_in_header(arena));
    array_push(&arena->rings, ring);
    return ring;
}

static void swap_memory(struct ring *ring, struct ring *spare)
{
    struct ring mine = *ring;
    ring->header = spare->header;
    ring->address = spare->address;
    ring->segments = spare->segments;
    spare->header = mine.header;
    spare->address = mine.address;
    spare->segments = mine.segments;
    ring->header->ready_flag =
        arena_address_of(ring->arena, &ring->arena->header->ready_flags[ring->index]);
    ring->header->timed = mine.header->timed;
    ring->header->vouched = mine.header->vouched;
    ring_reset(ring);
}

void arena_enlarge_ring(struct ring *ring)
{
    struct arena *arena = ring->arena;
    /* A page's first use costs as much as hundreds of calls, so a ring is no larger than it must
     * be. Only on one core must it outlast a time slice. */
    uint32_t segments = cores_available() > 1 ? ARENA_LARGE_RING : RING_MAX_SEGMENTS;
    if (ring->spare || ring->segments >= segments)
        return;
    if (arena->spares.count) {
        ring->spare = arena->spares.items[--arena->spares.count];
    } else if (arena->spare_count < MAX(MIN_SPARES, SPARES_PER_CORE * cores_available()) &&
               ring_size(segments) < (arena->usable - arena->used) / 4) {
        ring->spare = make_ring(arena, segments);
        arena->spare_count++;
    }
    if (ring->spare)
        swap_memory(ring, ring->spare);
}

void arena_restore_ring(struct ring *ring)
{
    if (!ring->spare)
        return;
    swap_memory(ring, ring->spare);
    array_push(&ring->arena->spares, TAKE(ring->spare));
}

struct ring *arena_take_ring(struct arena *arena, void *user, uint32_t notes, bool shares_core)
{
    while (arena->free_rings.count &&
           (*array_last(&arena->free_rings))->counter_bytes < arena->counter_bytes)
        arena->free_rings.count--;
    struct ring *ring = arena->free_rings.count
                            ? arena->free_rings.items[--arena->free_rings.count]
                            : make_ring(arena, choose_segments(arena, shares_core));
    if (!ring)
        return NULL;
    ring->user = user;
    ring->header->timed = notes;
    ring_reset(ring);
    return ring;
}

void arena_return_ring(struct ring *ring)
{
    ring->user = NULL;
    array_push(&ring->arena->free_rings, ring);
}

void arena_disown_ring(struct ring *ring)
{
    ring->arena->free_rings.count--;
    ring->header->owner = arena_address_of(ring->arena, &ring->arena->header->no_owner);
}

target_addr arena_discarding_ring(const struct arena *arena)
{
    return arena_address_of(arena, arena->discarding + 1);
}

struct ring *arena_next_ready(struct arena *arena, size_t *index)
{
    uint8_t *ready_flags = arena->header->ready_flags;
    while (*index < arena->rings.count) {
        uint8_t *ready_flag = memchr(ready_flags + *index, 1, arena->rings.count - *index);
        if (!ready_flag)
            break;
        /* No read of the ring may come before this store, or it could wipe out a newer flag. */
        __atomic_store_n(ready_flag, 0, __ATOMIC_RELAXED);
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        *index = (size_t)(ready_flag - ready_flags) + 1;
        if (arena->rings.items[*index - 1]->user)
            return arena->rings.items[*index - 1];
    }
    return NULL;
}

uint64_t arena_sequence(const struct arena *arena)
{
    return __atomic_load_n(&arena->header->sequence, __ATOMIC_ACQUIRE);
}
