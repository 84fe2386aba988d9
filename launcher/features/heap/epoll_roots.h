/* A server may keep its only pointer to a connection in an epoll set, and get it back with the
 * next event. So while a process lives on, those words are roots. */
#pragma once

#include "launcher/features/heap/block_graph.h"

void epoll_roots_add(tid_t tid, struct block_graph *graph);
