/* The arena is mostly untouched address space, which costs nothing until the program limits its
 * address space or locks all its memory. Just before it does, the part not yet in use is unmapped.
 */
#pragma once

#include "launcher/modules/watches.h"
#include "launcher/target/thread.h"

/* The thread is at the entry of the function that `watch` stands for. */
void memory_limits_at_call(struct thread *thread, enum watch_id watch);
