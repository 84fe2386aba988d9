/* Which live blocks point to which, and which of them the roots reach. A pointer is any aligned
 * word whose value is in a block. Memory is fed in once, by address, and only the pointers between
 * blocks are kept. So it is read in large pieces, whatever the shape of the program's data. */
#pragma once

#include "launcher/features/heap/live_set.h"

struct block_graph;

/* How many bytes past a block's size the program may have used. */
typedef uint64_t block_slack(const struct block *block);

/* `blocks` are by address, do not overlap, and must outlive the graph. `slack` may be NULL. */
struct block_graph *block_graph_create(const block_list *blocks, block_slack *slack);
void block_graph_free(struct block_graph *graph);

/* The block that `pointer` points into, or NULL. */
const struct block *block_graph_find(const struct block_graph *graph, uint64_t pointer);

void block_graph_add_root(struct block_graph *graph, uint64_t pointer);

/* The words at `address`, which is past all that came before. Those that are in no block are roots
 * if `has_roots`, and otherwise mean nothing. */
void block_graph_add_memory(struct block_graph *graph, target_addr address, const uint64_t *words,
                            size_t count, bool has_roots);

/* The first address from `address` on that is in a block, or UINT64_MAX. It may not go back either.
 */
target_addr block_graph_skip_to_block(struct block_graph *graph, target_addr address);

/* Once all memory is in. The result says for each block whether it is reached, and lives as long as
 * the graph. */
const bool *block_graph_mark(struct block_graph *graph);
