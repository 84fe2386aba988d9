/* Where no register is free to point at a thread's ring, stubs look the ring up by the thread
 * pointer, in a directory. That is RING_DIRECTORY_SIZE bytes of private memory in the target, which
 * only the launcher writes. registers_fetch and registers_store keep it up to date.
 *
 * On other machines that size is 0, and there is no directory. */
#pragma once

#include "arch/registers.h"

/* For memory at `address` that no thread of this address space is listed in. NULL if that is 0. */
struct ring_directory *ring_directory_open(target_addr address, memory_writer *write,
                                           void *context);

/* All of these take NULL. */
void ring_directory_close(struct ring_directory *directory);
target_addr ring_directory_address(const struct ring_directory *directory);

/* A stub that finds no ring for its thread sets the byte at `flag`. A thread can change its pointer
 * and change it back between two stops, and only this shows that. */
void ring_directory_set_miss_flag(struct ring_directory *directory, target_addr flag);

/* The thread has ended, or is let go. */
void ring_directory_remove(struct ring_directory *directory, struct stop_history *thread);

/* The thread has made a vfork child, which has the same thread pointer. Returns whether it must
 * then be stopped before it runs again, so that it gets its entry back. */
bool ring_directory_lend(struct ring_directory *directory, struct stop_history *parent);

/* Whether a stop has shown that a thread ran with a thread pointer that was not listed for it. */
bool ring_directory_has_missed(const struct ring_directory *directory);
