/* runtime.h has the layout. Nothing near a thread pointer is free on every C library, and Go has no
 * such pointer at all, so the pointer's value is all that a stub can go by.
 *
 * A program sets that register with no system call. So the launcher learns of a change only at the
 * thread's next stop. Until then the thread is not found, and gets the default ring. That is its
 * own if it is the only thread, as it is while a C library starts. */
#include "arch/aarch64/ring_binding.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "arch/aarch64/runtime.h"
#include "base/memory.h"

#define SLOT_COUNT (DIRECTORY_TABLE_SIZE >> DIRECTORY_SLOT_SHIFT)

/* The key of a slot that is free, but that a search must go past. No thread pointer gives it. */
#define REMOVED_KEY 1

/* Threads with no thread pointer are told apart by one that is made up. Like 0, it is no address.
 */
#define MADE_UP_TAG UINT64_C(0x00ca)
#define TAG_SHIFT 48

_Static_assert(DIRECTORY_ALIGNMENT + DIRECTORY_TABLE_SIZE + (2 << DIRECTORY_SLOT_SHIFT) <=
                   RING_DIRECTORY_SIZE,
               "the table fits");

struct slot_owner {
    struct ring_binding *binding;
    bool is_passed; /* The slot's key is not 0. */
};

struct ring_directory {
    target_addr address;
    memory_writer *write;
    void *context;
    struct ring_binding *bindings;
    struct slot_owner *slots; /* The target's own copy is never read. */
    target_addr default_ring;
    uint64_t made_up;
    bool has_missed;
};

struct ring_directory *ring_directory_open(target_addr address, memory_writer *write, void *context)
{
    if (!address)
        return NULL;
    struct ring_directory *directory = NEW(struct ring_directory);
    *directory = (struct ring_directory){
        address, write, context, .slots = memory_alloc(SLOT_COUNT + 1, sizeof *directory->slots)};
    return directory;
}

void ring_directory_close(struct ring_directory *directory)
{
    if (!directory)
        return;
    while (directory->bindings) {
        struct ring_binding *binding = directory->bindings;
        directory->bindings = binding->next;
        *binding = (struct ring_binding){0};
    }
    free(directory->slots);
    free(directory);
}

target_addr ring_directory_address(const struct ring_directory *directory)
{
    return directory ? directory->address : 0;
}

bool ring_directory_has_missed(const struct ring_directory *directory)
{
    return directory && directory->has_missed;
}

enum slot_word {
    SLOT_KEY,
    SLOT_HEADER,
};

/* A ring is written only while the thread that it is for is stopped. Threads that run compare the
 * key, and may see it half written, which is no key of theirs either. */
static void write_word(struct ring_directory *directory, uint32_t slot, enum slot_word which,
                       uint64_t word)
{
    target_addr table = roundup(directory->address, DIRECTORY_ALIGNMENT);
    target_addr place = table + ((target_addr)slot << DIRECTORY_SLOT_SHIFT) + which * sizeof word;
    /* Memory that is gone, as at an exit, can no longer miss anything. */
    if (!directory->write(directory->context, place, &word, sizeof word) && which == SLOT_KEY &&
        word > REMOVED_KEY)
        directory->has_missed = true;
}

static void write_ring(struct ring_directory *directory, uint32_t slot, target_addr ring)
{
    write_word(directory, slot, SLOT_HEADER, ring ? ring - RING_DATA : 0);
}

void ring_directory_set_miss_flag(struct ring_directory *directory, target_addr flag)
{
    if (directory)
        write_word(directory, SLOT_COUNT + 1, SLOT_KEY, flag);
}

static bool is_alone(const struct ring_directory *directory, const struct ring_binding *binding)
{
    return directory->bindings == binding && !binding->next;
}

static void choose_default(struct ring_directory *directory)
{
    const struct ring_binding *first = directory->bindings;
    target_addr ring = first && is_alone(directory, first) ? first->ring : 0;
    if (ring != directory->default_ring)
        write_ring(directory, SLOT_COUNT, ring);
    directory->default_ring = ring;
}

static uint32_t first_slot(uint64_t thread_pointer)
{
    return (thread_pointer ^ thread_pointer >> DIRECTORY_FOLD) >> DIRECTORY_HASH_SHIFT &
           ((1U << DIRECTORY_HASH_BITS) - 1);
}

static struct ring_binding *find(const struct ring_directory *directory, uint64_t thread_pointer)
{
    for (const struct slot_owner *slot = &directory->slots[first_slot(thread_pointer)];
         slot->is_passed; slot++)
        if (slot->binding && slot->binding->thread_pointer == thread_pointer)
            return slot->binding;
    return NULL;
}

static void unlist(struct ring_directory *directory, struct ring_binding *binding)
{
    if (!binding->is_listed)
        return;
    binding->is_listed = false;
    struct slot_owner *slot = &directory->slots[binding->slot];
    *slot = (struct slot_owner){.is_passed = slot[1].is_passed};
    write_word(directory, binding->slot, SLOT_KEY, slot->is_passed ? REMOVED_KEY : 0);
}

/* Two threads that run at once cannot share a ring, so neither is listed then. */
static void list(struct ring_directory *directory, struct ring_binding *binding)
{
    struct ring_binding *other = find(directory, binding->thread_pointer);
    uint32_t slot = first_slot(binding->thread_pointer);
    while (slot < SLOT_COUNT && directory->slots[slot].binding)
        slot++;
    if (other)
        unlist(directory, other);
    if (other || slot == SLOT_COUNT) {
        directory->has_missed = true;
        return;
    }
    directory->slots[slot] = (struct slot_owner){binding, true};
    binding->slot = slot;
    binding->is_listed = true;
    write_ring(directory, slot, binding->ring);
    write_word(directory, slot, SLOT_KEY, ~binding->thread_pointer);
}

static bool is_made_up(uint64_t thread_pointer)
{
    return thread_pointer >> TAG_SHIFT == MADE_UP_TAG;
}

static bool can_be_replaced(uint64_t thread_pointer)
{
    return !thread_pointer || is_made_up(thread_pointer);
}

static bool shares_pointer(const struct ring_directory *directory,
                           const struct ring_binding *binding)
{
    const struct ring_binding *other;
    DL_FOREACH(directory->bindings, other)
        if (other != binding && !other->is_lent && other->thread_pointer == binding->thread_pointer)
            return true;
    return false;
}

target_addr ring_binding_follow(struct ring_directory *directory, struct ring_binding *binding,
                                uint64_t thread_pointer)
{
    if (!binding->ring) {
        struct ring_binding *other = directory ? find(directory, thread_pointer) : NULL;
        if (!other || can_be_replaced(thread_pointer))
            return 0;
        unlist(directory, other);
        directory->has_missed = true;
        return RING_TAKEN;
    }
    if (binding->is_lent || thread_pointer != binding->thread_pointer) {
        directory->has_missed |= !binding->is_lent && !is_alone(directory, binding);
        unlist(directory, binding);
        binding->is_lent = false;
        binding->thread_pointer = thread_pointer;
        /* A vfork child that has made its exec may not have been removed yet. */
        struct ring_binding *other = find(directory, thread_pointer);
        if (other)
            unlist(directory, other);
        list(directory, binding);
    } else if (!binding->is_listed && !shares_pointer(directory, binding)) {
        list(directory, binding);
    }
    return binding->ring;
}

static void drop(struct ring_directory *directory, struct ring_binding *binding)
{
    if (!binding->ring)
        return;
    unlist(directory, binding);
    DL_DELETE(directory->bindings, binding);
    *binding = (struct ring_binding){0};
}

uint64_t ring_binding_set(struct ring_directory *directory, struct ring_binding *binding,
                          uint64_t thread_pointer, target_addr ring)
{
    if (directory)
        drop(directory, binding);
    if (directory && ring) {
        while (can_be_replaced(thread_pointer) && find(directory, thread_pointer))
            thread_pointer = MADE_UP_TAG << TAG_SHIFT | ++directory->made_up
                                                            << DIRECTORY_HASH_SHIFT;
        *binding = (struct ring_binding){.thread_pointer = thread_pointer, .ring = ring};
        DL_APPEND(directory->bindings, binding);
        list(directory, binding);
    }
    if (directory)
        choose_default(directory);
    return !ring && is_made_up(thread_pointer) ? 0 : thread_pointer;
}

void ring_directory_remove(struct ring_directory *directory, struct stop_history *thread)
{
    if (thread->binding.ring)
        ring_binding_set(directory, &thread->binding, 0, 0);
}

bool ring_directory_lend(struct ring_directory *directory, struct stop_history *parent)
{
    struct ring_binding *binding = &parent->binding;
    if (!binding->ring || can_be_replaced(binding->thread_pointer))
        return false;
    unlist(directory, binding);
    return binding->is_lent = true;
}
