#include "launcher/features/heap/allocator_calls.h"

#include <sys/mman.h>

#include "launcher/features/heap/rust_allocator.h"

/* A call that throws never has a result, and a signal handler or another fiber can allocate in the
 * middle of a call. So a result is matched by its stack pointer and return address alone, and if
 * too many calls are open, the oldest is given up. */
#define MAX_OPEN 32

/* How much stack an allocator's own frames take up, at most. */
#define ALLOCATOR_STACK 65536

struct allocator_call {
    uint32_t stack; /* At its entry, as events have it. */
    uint32_t site;  /* In the heap of its kind. */
    enum allocator_role role;
    bool jumped;        /* It left by a jump, and what it jumped to has not been heard of. */
    bool was_overtaken; /* A later call came from further up, so this one may have thrown. */
    bool stores_result; /* The store that is being logged is to posix_memalign's first argument. */
    target_addr returns_to;
    uint64_t first_argument, size;
    struct block old; /* What a realloc has taken out of the live set of `old_heap`. */
    struct heap *old_heap;
    struct block inner; /* The last block of its kind that was allocated during the call. */
    target_addr stored; /* The last value that was stored through its first argument. */
    enum mapper mapper;
    uint64_t old_size, mappings_made; /* Of an mremap. */
};

struct allocator_calls {
    struct capture_listener listener; /* It stays first. */
    struct shadow_stack *shadow;
    struct kinds *kinds;
    const struct allocators *allocators;
    /* By position, counted from 1. The later ones come in events of their own, before the entry's.
     */
    uint64_t arguments[1 + WATCH_MAX_ARGUMENTS];
    struct allocator_call open[MAX_OPEN]; /* Oldest first. */
    size_t count;
    bool has_missed; /* The note on missing allocations has been written. */
    bool has_marked_unknown;
    unsigned jumps;   /* Out of calls, since the last that led to a probe. */
    unsigned notices; /* Rust's, since the last allocation. It stays at 2. */
};

static uint64_t product(uint64_t count, uint64_t size)
{
    uint64_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes;
}

static void mark_unknown(struct allocator_calls *calls, const char *why)
{
    if (!calls->has_marked_unknown)
        recording_mark_heap_unknown(calls->allocators->modules->writer, why);
    calls->has_marked_unknown = true;
}

/* Memory that an allocator has mapped unseen only makes the search for leaks more careful. With
 * `may_be_running`, the recording may have ended before the call did. */
static void report_missed(struct allocator_calls *calls, const struct allocator_call *call,
                          bool may_be_running)
{
    size_t kind = kind_of_role(call->role);
    if (call->mapper != MAPPER_PROGRAM || call->role == ALLOCATOR_SBRK)
        return;
    if (kind == KIND_HEAP) {
        shadow_count_lost_event(calls->shadow);
        heap_give_up_search(kinds_heap(calls->kinds, KIND_HEAP), "some allocations are missing");
    }
    struct recording_writer *writer = calls->allocators->modules->writer;
    if (kind == KIND_HEAP && !may_be_running)
        mark_unknown(calls, "The heap is unknown: an allocator gave its result from code that has "
                            "no probe.");
    else if (!calls->has_missed)
        recording_add_note(writer, "Some allocations are missing: an allocator gave its result "
                                   "from code that has no probe.");
    calls->has_missed = true;
}

static void close_call(struct allocator_calls *calls, struct allocator_call *call)
{
    for (calls->count--; call < calls->open + calls->count; call++)
        call[0] = call[1];
}

static void abandon(struct allocator_calls *calls, struct allocator_call *call)
{
    if (call->jumped)
        report_missed(calls, call, false);
    heap_put_back(call->old_heap, call->old);
    close_call(calls, call);
}

/* Looks at the open calls in the light of a new entry. Returns true if it is a tail call from one
 * of its own kind, which goes on to stand for both. An entry in the same role may as well be the
 * next call from that place after a throw, so it takes the open call's place. */
static bool continues_open_call(struct allocator_calls *calls, enum allocator_role role,
                                uint32_t stack, target_addr returns_to)
{
    bool continues = role == ALLOCATOR_PART;
    for (size_t i = calls->count; i--;) {
        struct allocator_call *call = &calls->open[i];
        if (call->stack != stack) {
            call->was_overtaken |= (int32_t)(stack - call->stack) > 0;
            continue;
        }
        bool is_same_place = call->returns_to == returns_to;
        call->jumped &= !is_same_place || (call->role == role && role >= ALLOCATOR_FIRST_NAMED);
        if (!is_same_place || call->role == role)
            abandon(calls, call);
        else
            continues |= kind_of_role(call->role) == kind_of_role(role) ||
                         (kind_of_role(call->role) == KIND_HEAP && kind_of_role(role) == KIND_MMAP);
    }
    calls->jumps = continues ? 0 : calls->jumps;
    return continues;
}

/* The innermost call of the heap or of a mapping that is running above this stack pointer, or NULL.
 */
static const struct allocator_call *enclosing_call(const struct allocator_calls *calls,
                                                   uint32_t stack)
{
    for (size_t i = calls->count; i--;) {
        const struct allocator_call *call = &calls->open[i];
        if (call->role < ALLOCATOR_FIRST_NAMED && !call->was_overtaken &&
            call->stack - stack <= ALLOCATOR_STACK)
            return call;
    }
    return NULL;
}

/* False if the call is part of another of its kind. */
static bool find_mapper(const struct allocator_calls *calls, uint32_t stack, target_addr returns_to,
                        enum mapper *mapper)
{
    const struct allocator_call *outer = enclosing_call(calls, stack);
    *mapper = outer ? MAPPER_ALLOCATOR
                    : mappings_mapper_at(calls->kinds->sites.items[KIND_MMAP].code,
                                         calls->allocators, returns_to);
    return !outer || kind_of_role(outer->role) == KIND_HEAP;
}

static void disown_pages(struct kinds *kinds, target_addr address, uint64_t size)
{
    heap_disown_memory(kinds_heap(kinds, KIND_HEAP), address, mappings_whole_size(address, size));
}

/* A free within a free finds nothing: the block cannot have been handed out again yet. */
static void on_free(struct allocator_calls *calls, enum allocator_role role, target_addr address)
{
    struct kinds *kinds = calls->kinds;
    if (role == ALLOCATOR_FREE_OWNED || role == ALLOCATOR_DISOWN) {
        kinds_end_owner(kinds, address, role == ALLOCATOR_FREE_OWNED);
    } else if (role == ALLOCATOR_MUNMAP) {
        mappings_remove(&kinds->mappings, address, calls->arguments[2], kinds->mappings.made);
        disown_pages(kinds, address, calls->arguments[2]);
    } else if (role >= ALLOCATOR_FIRST_NAMED) {
        struct heap *pool = NULL;
        struct block block = kinds_take_from_pool(kinds, role, address, &pool);
        heap_release(pool, block);
    } else {
        heap_free(kinds_heap(kinds, KIND_HEAP), address);
    }
}

/* Another thread may be given the block before this call has returned. */
static void take_old(struct allocator_calls *calls, struct allocator_call *call,
                     const struct allocator_arguments *where)
{
    target_addr address = calls->arguments[where->block];
    if (call->role == ALLOCATOR_MREMAP) {
        call->old_size =
            calls->arguments[where->flags] & MREMAP_DONTUNMAP ? 0 : calls->arguments[2];
        call->mappings_made = calls->kinds->mappings.made;
        disown_pages(calls->kinds, address, call->old_size);
    } else if (address && call->role >= ALLOCATOR_FIRST_NAMED) {
        call->old = kinds_take_from_pool(calls->kinds, call->role, address, &call->old_heap);
    } else if (address) {
        call->old_heap = kinds_heap(calls->kinds, KIND_HEAP);
        call->old = heap_take(call->old_heap, address);
    }
}

static void on_notice(struct allocator_calls *calls)
{
    if (calls->notices == 2 || ++calls->notices < 2)
        return;
    heap_give_up_search(kinds_heap(calls->kinds, KIND_HEAP), "some allocations are missing");
    recording_mark_heap_unknown(calls->allocators->modules->writer,
                                "The heap is unknown: Rust has inlined the program's global "
                                "allocator. " RUST_INLINING_ADVICE);
}

/* `words` are the return address and three arguments. */
static void on_entry(struct allocator_calls *calls, enum allocator_role role, uint32_t stack,
                     const uint64_t *words)
{
    const struct allocator_arguments *where = &calls->allocators->arguments.items[role];
    const uint64_t *arguments = calls->arguments;
    target_addr returns_to = words[0];
    memcpy(calls->arguments + 1, words + 1, WATCH_LOGGED_ARGUMENTS * sizeof *words);
    if (where->block && !where->size) {
        if (arguments[where->block])
            on_free(calls, role, arguments[where->block]);
        return;
    }
    if (role == ALLOCATOR_RUST_NOTICE) {
        on_notice(calls);
        return;
    }
    calls->notices &= ~1U;
    if (continues_open_call(calls, role, stack, returns_to))
        return;
    size_t kind = kind_of_role(role);
    enum mapper mapper = MAPPER_PROGRAM;
    if (kind == KIND_MMAP && !find_mapper(calls, stack, returns_to, &mapper))
        return;
    /* An allocator may start a thread, whose stack has roots like any other. */
    if (mapper == MAPPER_ALLOCATOR && role == ALLOCATOR_MMAP && arguments[where->flags] & MAP_STACK)
        mapper = MAPPER_C_LIBRARY;
    bool has_site = mapper == MAPPER_PROGRAM && role != ALLOCATOR_SBRK;
    uint32_t site =
        has_site ? sites_find(&calls->kinds->sites.items[kind], calls->shadow, stack, returns_to)
                 : 0;
    if (site == SITE_IN_ALLOCATOR)
        return;

    if (calls->count == MAX_OPEN)
        abandon(calls, calls->open);
    struct allocator_call *call = &calls->open[calls->count++];
    call->stack = stack;
    call->site = site;
    call->role = role;
    call->mapper = mapper;
    call->jumped = call->was_overtaken = call->stores_result = false;
    call->returns_to = returns_to;
    call->first_argument = arguments[1];
    call->size = product(arguments[where->size], where->count ? arguments[where->count] : 1);
    call->old.address = call->inner.address = call->inner.size = call->stored = 0;
    if (where->block)
        take_old(calls, call, where);
}

static void on_value(struct allocator_calls *calls, uint64_t head, uint64_t value)
{
    uint32_t id = event_id_of(head);
    for (unsigned position = WATCH_LOGGED_ARGUMENTS + 1; position <= WATCH_MAX_ARGUMENTS;
         position++)
        if (id == value_id_of_argument(position))
            calls->arguments[position] = value;
    for (struct allocator_call *call = calls->open; call < calls->open + calls->count; call++) {
        if (id == VALUE_STORED_AT)
            call->stores_result = value == call->first_argument;
        else if (id == VALUE_STORED && call->stores_result)
            call->stored = value;
    }
}

/* The break moves by a signed amount, and sbrk returns where it was. */
static void complete_sbrk(struct heap *heap, const struct allocator_call *call, target_addr address)
{
    if ((int64_t)call->size < 0)
        heap_disown_memory(heap, address + call->size, -call->size);
    else if (call->mapper == MAPPER_ALLOCATOR)
        heap_own_memory(heap, address, call->size);
}

static void complete_mapping(struct kinds *kinds, const struct allocator_call *call,
                             target_addr address)
{
    struct heap *heap = kinds_heap(kinds, KIND_HEAP);
    bool is_move = call->role == ALLOCATOR_MREMAP, is_allocators = call->mapper == MAPPER_ALLOCATOR;
    if (address == UINT64_MAX) {
        if (is_move && is_allocators)
            heap_own_memory(heap, call->first_argument,
                            mappings_whole_size(call->first_argument, call->old_size));
    } else if (call->role == ALLOCATOR_SBRK) {
        complete_sbrk(heap, call, address);
    } else {
        if (is_move)
            mappings_remove(&kinds->mappings, call->first_argument, call->old_size,
                            call->mappings_made);
        if (call->mapper == MAPPER_PROGRAM)
            mappings_add(&kinds->mappings, address, call->size, call->site);
        (is_allocators ? heap_own_memory : heap_disown_memory)(
            heap, address, mappings_whole_size(address, call->size));
    }
}

/* An allocator that called another through a helper hands out that block, or a part of it. */
static void retract_inner(struct heap *heap, const struct allocator_call *call, target_addr address)
{
    const struct block *inner = &call->inner;
    if (inner->address)
        heap_retract(heap, address - inner->address < inner->size ? inner->address : address);
}

/* Tells the call around this one of its block. */
static void note_inner(struct allocator_calls *calls, const struct allocator_call *call,
                       target_addr address)
{
    for (size_t i = (size_t)(call - calls->open); i--;)
        if (kind_of_role(calls->open[i].role) == kind_of_role(call->role)) {
            calls->open[i].inner = (struct block){.address = address, .size = call->size};
            return;
        }
}

static void note_owner(struct allocator_calls *calls, const struct allocator_call *call,
                       target_addr address)
{
    bool has_owner = calls->allocators->arguments.items[call->role].owner;
    if (has_owner || (calls->kinds->owned.count && address != call->old.address))
        kinds_set_owner(calls->kinds, address, has_owner ? call->first_argument : 0);
}

static void complete_block(struct allocator_calls *calls, const struct allocator_call *call,
                           target_addr address)
{
    size_t kind = kind_of_role(call->role);
    struct heap *heap = kinds_heap(calls->kinds, kind);
    if (address)
        retract_inner(heap, call, address);

    /* A realloc that fails keeps its block, but one to size zero returns null for success. */
    if (call->old.address)
        (address || !call->size ? heap_release : heap_put_back)(call->old_heap, call->old);
    if (!address)
        return;
    heap_allocate(heap, address, call->size, call->site);
    note_inner(calls, call, address);
    if (kind == KIND_HEAP)
        note_owner(calls, call, address);
}

/* A copy has the size of the block that it asked another allocator for, unless that was inlined.
 * Returns the block if it is known. */
static target_addr measure_copy(struct allocator_calls *calls, struct allocator_call *call,
                                target_addr address)
{
    call->size = call->inner.size;
    if (!address || call->inner.address == address)
        return address;
    mark_unknown(calls, "The heap is unknown: no probe sees the sizes of the blocks of mi_strdup "
                        "and mi_strndup.");
    return 0;
}

static void complete(struct allocator_calls *calls, struct allocator_call *call, uint64_t result)
{
    if (call->role == ALLOCATOR_POSIX_MEMALIGN) {
        bool succeeded = (int)result == 0;
        if (succeeded && !call->stored && call->size)
            report_missed(calls, call, false);
        result = succeeded ? call->stored : 0;
    } else if (call->role == ALLOCATOR_RESIZE) {
        result = result >= call->size ? call->first_argument : 0;
    } else if (call->role == ALLOCATOR_COPY) {
        result = measure_copy(calls, call, result);
    }
    if (kind_of_role(call->role) == KIND_MMAP)
        complete_mapping(calls->kinds, call, result);
    else
        complete_block(calls, call, result);
    close_call(calls, call);
}

/* `words` are the result and the return address. After a tail call, calls of several kinds can end
 * here. */
static void on_result(struct allocator_calls *calls, uint64_t head, const uint64_t *words)
{
    for (size_t i = calls->count; i--;) {
        struct allocator_call *call = &calls->open[i];
        if (call->stack != stack_of_event(head) || call->returns_to != words[1])
            continue;
        if (event_id_of(head) == RESULT_JUMPED) {
            call->jumped = true;
            calls->jumps++;
        } else {
            complete(calls, call, words[0]);
            calls->jumps = 0;
        }
    }
}

static bool hear(struct capture_listener *listener, uint64_t head, const uint64_t *payload)
{
    struct allocator_calls *calls = (struct allocator_calls *)listener;
    enum event_kind kind = event_kind_of(head);
    enum allocator_role role = allocators_role(calls->allocators, event_id_of(head));
    if (kind == EVENT_RESULT)
        on_result(calls, head, payload);
    else if (kind == EVENT_VALUE)
        on_value(calls, head, payload[0]);
    else if (role != ALLOCATOR_NONE)
        on_entry(calls, role, stack_of_event(head), payload);
    else
        return false;
    return true;
}

static void forget_addresses(struct capture_listener *listener)
{
    kinds_forget_addresses(((struct allocator_calls *)listener)->kinds);
}

static void set_time(struct capture_listener *listener, struct time_span span)
{
    kinds_set_time(((struct allocator_calls *)listener)->kinds, span);
}

static void finish(struct capture_listener *listener)
{
    struct allocator_calls *calls = (struct allocator_calls *)listener;
    for (struct allocator_call *call = calls->open; call < calls->open + calls->count; call++) {
        if (call->jumped)
            report_missed(calls, call, !call->was_overtaken && calls->jumps == 1);
        heap_interrupt_move(call->old_heap, call->old);
    }
    free(calls);
}

void allocator_calls_follow(struct shadow_stack *shadow, struct kinds *kinds)
{
    struct allocator_calls *calls = NEW(struct allocator_calls);
    calls->listener =
        (struct capture_listener){hear, forget_addresses, finish, .set_time = set_time};
    calls->shadow = shadow;
    calls->kinds = kinds;
    calls->allocators = kinds->allocators;
    shadow_add_listener(shadow, &calls->listener);
}
