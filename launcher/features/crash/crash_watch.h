/* Records the signal that ends a process, the fault behind it, and the stack of each thread. */
#pragma once

#include "launcher/features/feature.h"
#include "launcher/stacks/stack_tree.h"

struct feature crash_watch_create(struct frame_writer out);
