#include "launcher/features/heap/requests.h"

#include "launcher/features/heap/heap.h"
#include "launcher/features/heap/sites.h"
#include "launcher/replay/track.h"

/* A call that throws never has a result, and a signal handler or another fiber can allocate in the
 * middle of a call. So results are matched by stack pointer alone, and the oldest call gives way.
 */
#define MAX_OPEN 32

/* How much stack an allocator's own frames take up, at most. */
#define ALLOCATOR_STACK 2048

struct request {
    uint32_t stack, site;
    enum allocator_role role;
    bool jumped; /* It left by a jump, and what it jumped to has not been heard of. */
    target_addr returns_to;
    uint64_t first_argument, size;
    struct block old;   /* What a realloc has taken out of the live set. */
    struct block inner; /* The last block that was allocated during the call. */
    bool stores_result; /* The store that is being logged is to posix_memalign's first argument. */
    target_addr stored;
};

struct requests {
    struct request open[MAX_OPEN]; /* Oldest first. */
    size_t count;
    node_array nodes;
    bool has_missed;
};

static uint64_t product(uint64_t count, uint64_t size)
{
    uint64_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes;
}

static uint64_t size_asked(enum allocator_role role, const uint64_t *arguments)
{
    switch (role) {
    case ALLOCATOR_CALLOC:
        return product(arguments[0], arguments[1]);
    case ALLOCATOR_REALLOCARRAY:
        return product(arguments[1], arguments[2]);
    case ALLOCATOR_MEMALIGN:
    case ALLOCATOR_REALLOC:
        return arguments[1];
    case ALLOCATOR_POSIX_MEMALIGN:
        return arguments[2];
    default:
        return arguments[0];
    }
}

static void report_missed(struct track *track)
{
    track->replay->lost_events++;
    if (!track->requests->has_missed)
        recording_add_note(track->replay->modules->writer,
                           "Some allocations are missing: an allocator gave its result from code "
                           "that has no probe.");
    track->requests->has_missed = true;
}

/* The call that returns with this stack pointer, or NULL. Just below a newer call, it is that
 * allocator's own code that returns, and an older call there has thrown. */
static struct request *find(struct requests *requests, uint32_t stack)
{
    for (size_t i = requests ? requests->count : 0; i--;) {
        uint32_t distance = requests->open[i].stack - stack;
        if (distance <= ALLOCATOR_STACK)
            return distance ? NULL : &requests->open[i];
    }
    return NULL;
}

static void close_request(struct requests *requests, struct request *request)
{
    for (requests->count--; request < requests->open + requests->count; request++)
        request[0] = request[1];
}

static void abandon(struct track *track, struct request *request)
{
    if (request->jumped)
        report_missed(track);
    heap_put_back(track->space->heap, request->old);
    close_request(track->requests, request);
}

/* An entry with the stack pointer and return address of an open call is its tail call, or its
 * repeat after a throw. Either way it takes that call's place. */
static struct request *open_request(struct track *track, uint32_t stack, target_addr returns_to)
{
    struct requests *requests = track->requests;
    struct request *request = find(requests, stack);
    if (request && request->returns_to == returns_to)
        return request;
    if (request || requests->count == MAX_OPEN)
        abandon(track, request ?: requests->open);
    request = &requests->open[requests->count++];
    request->stack = stack;
    request->returns_to = returns_to;
    request->old.address = 0;
    return request;
}

/* `words` are the return address and three arguments. */
static void on_entry(struct track *track, enum allocator_role role, uint32_t stack,
                     const uint64_t *words)
{
    /* A free within a free finds nothing: the block cannot have been handed out again yet. */
    struct heap *heap = track->space->heap;
    const uint64_t *arguments = words + 1;
    if (role == ALLOCATOR_FREE) {
        if (arguments[0])
            heap_free(heap, arguments[0]);
        return;
    }
    if (!track->requests)
        track->requests = NEW(struct requests);
    if (role == ALLOCATOR_SLOW_PATH) {
        struct request *request = find(track->requests, stack);
        if (request)
            request->jumped = false;
        return;
    }

    uint32_t site = sites_find(track, &track->requests->nodes, stack, words[0]);
    if (site == SITE_IN_ALLOCATOR)
        return;
    struct request *request = open_request(track, stack, words[0]);
    request->site = site;
    request->role = role;
    request->first_argument = arguments[0];
    request->size = size_asked(role, arguments);
    request->jumped = request->stores_result = false;
    request->inner.address = request->stored = 0;
    if ((role == ALLOCATOR_REALLOC || role == ALLOCATOR_REALLOCARRAY) && arguments[0] &&
        !request->old.address)
        request->old = heap_take(heap, arguments[0]);
}

static void on_value(struct track *track, uint64_t head, uint64_t value)
{
    struct requests *requests = track->requests;
    for (size_t i = 0; requests && i < requests->count; i++) {
        struct request *request = &requests->open[i];
        if (event_id_of(head) == VALUE_STORED_AT)
            request->stores_result = value == request->first_argument;
        else if (request->stores_result)
            request->stored = value;
    }
}

/* An allocator that called another through a helper hands out that block, or a part of it. */
static void retract_inner(struct heap *heap, const struct request *request, target_addr address)
{
    const struct block *inner = &request->inner;
    if (inner->address)
        heap_retract(heap, address - inner->address < inner->size ? inner->address : address);
}

static void complete(struct track *track, struct request *request, target_addr address)
{
    struct heap *heap = track->space->heap;
    struct requests *requests = track->requests;
    uint64_t size = request->size;
    if (address)
        retract_inner(heap, request, address);

    /* A realloc that fails keeps its block, but one to size zero returns null for success. */
    if (address || !size)
        heap_release(heap, request->old);
    else
        heap_put_back(heap, request->old);
    if (address)
        heap_allocate(heap, address, size, request->site);
    close_request(requests, request);
    if (address && requests->count)
        requests->open[requests->count - 1].inner = (struct block){.address = address, size};
}

/* calloc may end in a jump to memset, which returns its first argument. A jump to another allocator
 * has the count or the size there instead. */
static bool jumps_to_clear(const struct request *request, uint64_t first_argument)
{
    return request->role == ALLOCATOR_CALLOC && first_argument != request->first_argument &&
           first_argument != request->size && first_argument % sizeof(uint64_t) == 0;
}

/* `words` are the result register and the first argument register. */
static void on_result(struct track *track, uint64_t head, const uint64_t *words)
{
    struct request *request = find(track->requests, stack_of_event(head));
    if (!request)
        return;
    if (event_id_of(head)) {
        request->jumped = true;
        if (jumps_to_clear(request, words[1]))
            complete(track, request, words[1]);
    } else if (request->role == ALLOCATOR_POSIX_MEMALIGN) {
        bool succeeded = (int)words[0] == 0;
        if (succeeded && !request->stored && request->size)
            report_missed(track);
        complete(track, request, succeeded ? request->stored : 0);
    } else {
        complete(track, request, words[0]);
    }
}

bool requests_replay(struct track *track, uint64_t head, const uint64_t *payload)
{
    enum event_kind kind = event_kind_of(head);
    uint32_t role = event_id_of(head) - WATCH_ALLOCATOR;
    payload += event_is_ordered(kind);
    if (kind == EVENT_RESULT)
        on_result(track, head, payload);
    else if ((kind == EVENT_ARGUMENTS || kind == EVENT_ORDERED_ARGUMENTS) &&
             role < ALLOCATOR_ROLE_COUNT)
        on_entry(track, role, stack_of_event(head), payload);
    else if (kind == EVENT_VALUE)
        on_value(track, head, payload[0]);
    else
        return false;
    return true;
}

void requests_finish(struct track *track)
{
    struct requests *requests = track->requests;
    if (!requests)
        return;
    for (size_t i = 0; i < requests->count; i++)
        heap_put_back(track->space->heap, requests->open[i].old);
    array_free(&requests->nodes);
    free(TAKE(track->requests));
}
