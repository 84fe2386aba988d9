#include "launcher/features/heap/heap_clock.h"

struct heap_clock {
    struct capture_listener listener; /* It stays first. */
    struct heap *heap;
};

static bool hear(struct capture_listener *listener, uint64_t head, const uint64_t *values)
{
    (void)listener, (void)head, (void)values;
    return false;
}

static void forget_addresses(struct capture_listener *listener)
{
    (void)listener;
}

static void finish(struct capture_listener *listener)
{
    free(listener);
}

static void set_time(struct capture_listener *listener, struct time_span span)
{
    heap_set_time(((struct heap_clock *)listener)->heap, span);
}

void heap_clock_follow(struct shadow_stack *shadow, struct heap *heap)
{
    struct heap_clock *clock = NEW(struct heap_clock);
    *clock = (struct heap_clock){{hear, forget_addresses, finish, .set_time = set_time}, heap};
    shadow_add_listener(shadow, &clock->listener);
}
