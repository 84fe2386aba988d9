/* What registers.c needs of the ring directory. `directory` may be NULL. */
#pragma once

#include "arch/ring_directory.h"

/* What a thread shows as its ring if another that runs has the same thread pointer. */
#define RING_TAKEN 1

/* At a stop: moves the thread's entry if its thread pointer has changed. Returns its ring. */
target_addr ring_binding_follow(struct ring_directory *directory, struct ring_binding *binding,
                                uint64_t thread_pointer);

/* Gives the thread a ring, or with 0, none. Returns the thread pointer that it must have. */
uint64_t ring_binding_set(struct ring_directory *directory, struct ring_binding *binding,
                          uint64_t thread_pointer, target_addr ring);
