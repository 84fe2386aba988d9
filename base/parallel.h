/* Independent pieces of work, shared out among the cores. */
#pragma once

#include <stddef.h>

#define PARALLEL_MAX_WORKERS 16

/* `worker` is below the number of workers, and no two calls with the same one overlap. Each worker
 * gets its pieces in rising order. */
typedef void parallel_work(void *context, size_t piece, size_t worker);

/* How many workers to use for work that is worth `wanted` threads. At least 1. */
size_t parallel_workers(size_t wanted);

/* Calls `work` once for each piece below `pieces`, and returns when all are done. The calling
 * thread is worker 0, and does everything if no other thread can be had. */
void parallel_run(size_t workers, size_t pieces, parallel_work *work, void *context);
