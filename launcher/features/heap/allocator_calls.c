#include "launcher/features/heap/allocator_calls.h"

#include "launcher/features/heap/allocators.h"

/* A call that throws never has a result, and a signal handler or another fiber can allocate in the
 * middle of a call. So results are matched by stack pointer alone, and if too many calls
 * are open, the oldest is given up.
 */
#define MAX_OPEN 32

/* How much stack an allocator's own frames take up, at most. */
#define ALLOCATOR_STACK 2048

struct allocator_call {
    uint32_t stack; /* At its entry, as events have it. */
    uint32_t site;  /* The heap's allocation site. */
    enum allocator_role role;
    bool jumped; /* It left by a jump, and what it jumped to has not been heard of. */
    target_addr returns_to;
    uint64_t first_argument, size;
    struct block old;   /* What a realloc has taken out of the live set. */
    struct block inner; /* The last block that was allocated during the call. */
    bool stores_result; /* The store that is being logged is to posix_memalign's first argument. */
    target_addr stored; /* The last value that was stored there. */
};

struct allocator_calls {
    struct capture_listener listener; /* It stays first. */
    struct shadow_stack *shadow;
    struct sites *sites;
    struct allocator_call open[MAX_OPEN]; /* Oldest first. */
    size_t count;
    bool has_missed; /* The note on missing allocations has been written. */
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

static void report_missed(struct allocator_calls *calls)
{
    shadow_count_lost_event(calls->shadow);
    if (!calls->has_missed)
        recording_add_note(calls->sites->tree->tree.out.writer,
                           "Some allocations are missing: an allocator gave its result from code "
                           "that has no probe.");
    calls->has_missed = true;
}

/* The call that returns with this stack pointer, or NULL. Just below a newer call, it is that
 * allocator's own code that returns, and an older call there has thrown. */
static struct allocator_call *find(struct allocator_calls *calls, uint32_t stack)
{
    for (size_t i = calls->count; i--;) {
        uint32_t distance = calls->open[i].stack - stack;
        if (distance <= ALLOCATOR_STACK)
            return distance ? NULL : &calls->open[i];
    }
    return NULL;
}

static void close_call(struct allocator_calls *calls, struct allocator_call *call)
{
    for (calls->count--; call < calls->open + calls->count; call++)
        call[0] = call[1];
}

static void abandon(struct allocator_calls *calls, struct allocator_call *call)
{
    if (call->jumped)
        report_missed(calls);
    heap_put_back(calls->sites->heap, call->old);
    close_call(calls, call);
}

/* An entry with the stack pointer and return address of an open call is its tail call, or its
 * repeat after a throw. Either way it takes that call's place. */
static struct allocator_call *open_call(struct allocator_calls *calls, uint32_t stack,
                                        target_addr returns_to)
{
    struct allocator_call *call = find(calls, stack);
    if (call && call->returns_to == returns_to)
        return call;
    if (call || calls->count == MAX_OPEN)
        abandon(calls, call ?: calls->open);
    call = &calls->open[calls->count++];
    call->stack = stack;
    call->returns_to = returns_to;
    call->old.address = 0;
    return call;
}

/* `words` are the return address and three arguments. */
static void on_entry(struct allocator_calls *calls, enum allocator_role role, uint32_t stack,
                     const uint64_t *words)
{
    /* A free within a free finds nothing: the block cannot have been handed out again yet. */
    struct heap *heap = calls->sites->heap;
    const uint64_t *arguments = words + 1;
    if (role == ALLOCATOR_FREE) {
        if (arguments[0])
            heap_free(heap, arguments[0]);
        return;
    }
    if (role == ALLOCATOR_SLOW_PATH) {
        struct allocator_call *call = find(calls, stack);
        if (call)
            call->jumped = false;
        return;
    }

    uint32_t site = sites_find(calls->sites, calls->shadow, stack, words[0]);
    if (site == SITE_IN_ALLOCATOR)
        return;
    struct allocator_call *call = open_call(calls, stack, words[0]);
    call->site = site;
    call->role = role;
    call->first_argument = arguments[0];
    call->size = size_asked(role, arguments);
    call->jumped = call->stores_result = false;
    call->inner.address = call->stored = 0;
    if ((role == ALLOCATOR_REALLOC || role == ALLOCATOR_REALLOCARRAY) && arguments[0] &&
        !call->old.address)
        call->old = heap_take(heap, arguments[0]);
}

static void on_value(struct allocator_calls *calls, uint64_t head, uint64_t value)
{
    for (size_t i = 0; i < calls->count; i++) {
        struct allocator_call *call = &calls->open[i];
        if (event_id_of(head) == VALUE_STORED_AT)
            call->stores_result = value == call->first_argument;
        else if (call->stores_result)
            call->stored = value;
    }
}

/* An allocator that called another through a helper hands out that block, or a part of it. */
static void retract_inner(struct heap *heap, const struct allocator_call *call, target_addr address)
{
    const struct block *inner = &call->inner;
    if (inner->address)
        heap_retract(heap, address - inner->address < inner->size ? inner->address : address);
}

static void complete(struct allocator_calls *calls, struct allocator_call *call,
                     target_addr address)
{
    struct heap *heap = calls->sites->heap;
    uint64_t size = call->size;
    if (address)
        retract_inner(heap, call, address);

    /* A realloc that fails keeps its block, but one to size zero returns null for success. */
    if (address || !size)
        heap_release(heap, call->old);
    else
        heap_put_back(heap, call->old);
    if (address)
        heap_allocate(heap, address, size, call->site);
    close_call(calls, call);
    if (address && calls->count)
        calls->open[calls->count - 1].inner = (struct block){.address = address, size};
}

/* calloc may end in a jump to memset, which returns its first argument. A jump to another allocator
 * has the count or the size there instead. */
static bool jumps_to_clear(const struct allocator_call *call, uint64_t first_argument)
{
    return call->role == ALLOCATOR_CALLOC && first_argument != call->first_argument &&
           first_argument != call->size && first_argument % sizeof(uint64_t) == 0;
}

/* `words` are the result register and the first argument register. */
static void on_result(struct allocator_calls *calls, uint64_t head, const uint64_t *words)
{
    struct allocator_call *call = find(calls, stack_of_event(head));
    if (!call)
        return;
    if (event_id_of(head) != RESULT_RETURNED) {
        call->jumped = true;
        if (jumps_to_clear(call, words[1]))
            complete(calls, call, words[1]);
    } else if (call->role == ALLOCATOR_POSIX_MEMALIGN) {
        bool succeeded = (int)words[0] == 0;
        if (succeeded && !call->stored && call->size)
            report_missed(calls);
        complete(calls, call, succeeded ? call->stored : 0);
    } else {
        complete(calls, call, words[0]);
    }
}

static bool hear(struct capture_listener *listener, uint64_t head, const uint64_t *payload)
{
    struct allocator_calls *calls = (struct allocator_calls *)listener;
    enum event_kind kind = event_kind_of(head);
    uint32_t role = event_id_of(head) - calls->sites->first_watch_id;
    if (kind == EVENT_RESULT)
        on_result(calls, head, payload);
    else if ((kind == EVENT_ARGUMENTS || kind == EVENT_ORDERED_ARGUMENTS) &&
             role < ALLOCATOR_ROLE_COUNT)
        on_entry(calls, role, stack_of_event(head), payload);
    else if (kind == EVENT_VALUE)
        on_value(calls, head, payload[0]);
    else
        return false;
    return true;
}

static void forget_addresses(struct capture_listener *listener)
{
    sites_forget_addresses(((struct allocator_calls *)listener)->sites);
}

static void finish(struct capture_listener *listener)
{
    struct allocator_calls *calls = (struct allocator_calls *)listener;
    for (size_t i = 0; i < calls->count; i++)
        heap_interrupt_move(calls->sites->heap, calls->open[i].old);
    free(calls);
}

void allocator_calls_follow(struct shadow_stack *shadow, struct sites *sites)
{
    struct allocator_calls *calls = NEW(struct allocator_calls);
    calls->listener = (struct capture_listener){hear, forget_addresses, finish, .next = NULL};
    calls->shadow = shadow;
    calls->sites = sites;
    shadow_add_listener(shadow, &calls->listener);
}
