/* Tells a heap when the calls that it hears of happened. */
#pragma once

#include "launcher/features/heap/heap.h"
#include "launcher/replay/shadow_stack.h"

/* Listens to the shadow stack for as long as that lives. `heap` must outlive it. */
void heap_clock_follow(struct shadow_stack *shadow, struct heap *heap);
