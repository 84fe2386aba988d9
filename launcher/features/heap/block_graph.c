#include "launcher/features/heap/block_graph.h"

#include <sys/param.h>

#include "base/memory.h"

#define WORD sizeof(uint64_t)

/* Blocks whose starts are further apart than this are in different regions. */
#define REGION_GAP (UINT64_C(1) << 20)

#define BATCH_WORDS 256
#define LOOK_AHEAD ((size_t)8)

/* A run of blocks. It is cut into about as many buckets as it has blocks, so that a pointer's block
 * is found in a few steps however large the heap is. */
struct region {
    target_addr start, end;
    size_t first_bucket, last_bucket;
    unsigned shift; /* From an offset to its bucket. */
};

struct block_graph {
    const block_list *blocks;
    block_slack *slack;
    ARRAY(struct region) regions;
    /* For each bucket, and for one more after each region: the last block that starts at or before
     * the bucket does. */
    ARRAY(uint32_t) buckets;

    size_t next;       /* The first block that has not been fed in full. */
    size_t *edge_ends; /* By block: where its edges end, and those of the next begin. */
    ARRAY(uint32_t) edges;
    bool *reached;
    ARRAY(uint32_t) pending; /* Reached, with edges that are yet to be followed. */
};

/* A pointer to an empty block has its address. */
static target_addr end_of(const struct block *block)
{
    return block->address + MAX(block->size, 1);
}

static void add_region(struct block_graph *graph, size_t first, size_t last)
{
    const struct block *blocks = graph->blocks->items;
    struct region region = {blocks[first].address, end_of(&blocks[last]),
                            .first_bucket = graph->buckets.count};
    uint64_t span = blocks[last].address - region.start;
    while (span >> region.shift > last - first)
        region.shift++;
    for (size_t bucket = 0, at = first; bucket <= (span >> region.shift) + 1; bucket++) {
        while (at < last && blocks[at + 1].address - region.start <= bucket << region.shift)
            at++;
        array_push(&graph->buckets, (uint32_t)at);
    }
    region.last_bucket = graph->buckets.count - 2;
    array_push(&graph->regions, region);
}

struct block_graph *block_graph_create(const block_list *blocks, block_slack *slack)
{
    struct block_graph *graph = NEW(struct block_graph);
    *graph = (struct block_graph){blocks, slack,
                                  .edge_ends = memory_alloc(blocks->count, sizeof(size_t)),
                                  .reached = memory_alloc(blocks->count, sizeof(bool))};
    array_reserve(&graph->edges, 2 * blocks->count);
    memory_expect_use(graph->edges.items, graph->edges.capacity * sizeof *graph->edges.items);
    memory_expect_use(graph->edge_ends, blocks->count * sizeof *graph->edge_ends);
    for (size_t first = 0, last = 0; last < blocks->count; last++)
        if (last + 1 == blocks->count ||
            blocks->items[last + 1].address - blocks->items[last].address > REGION_GAP) {
            add_region(graph, first, last);
            first = last + 1;
        }
    return graph;
}

void block_graph_free(struct block_graph *graph)
{
    array_free(&graph->regions);
    array_free(&graph->buckets);
    array_free(&graph->edges);
    array_free(&graph->pending);
    free(graph->edge_ends);
    free(graph->reached);
    free(graph);
}

/* NULL if the pointer is in no region. */
static inline const uint32_t *bucket_of(const struct block_graph *graph, uint64_t pointer)
{
    if (!graph->regions.count || pointer < graph->regions.items[0].start ||
        pointer >= array_last(&graph->regions)->end)
        return NULL;
    const struct region *region =
        &graph->regions.items[array_count_up_to(&graph->regions, start, pointer) - 1];
    size_t bucket = region->first_bucket + ((pointer - region->start) >> region->shift);
    return pointer < region->end ? &graph->buckets.items[MIN(bucket, region->last_bucket)] : NULL;
}

static inline uint32_t index_of(const struct block_graph *graph, uint64_t pointer)
{
    const uint32_t *bucket = bucket_of(graph, pointer);
    if (!bucket)
        return NO_INDEX;
    block_list later = {graph->blocks->items + bucket[0] + 1, .count = bucket[1] - bucket[0]};
    uint32_t index = bucket[0] + (uint32_t)array_count_up_to(&later, address, pointer);
    return pointer < end_of(&graph->blocks->items[index]) ? index : NO_INDEX;
}

/* Each look-up would wait for memory twice. This lets those of a batch wait together. */
static void prefetch_batch(const struct block_graph *graph, const uint64_t *words, size_t count)
{
    const uint32_t *buckets[BATCH_WORDS];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if ((buckets[found] = bucket_of(graph, words[i])))
            __builtin_prefetch(buckets[found++]);
    for (size_t i = 0; i < found; i++) {
        __builtin_prefetch(&graph->blocks->items[buckets[i][0]]);
        __builtin_prefetch(&graph->blocks->items[buckets[i][1]]);
        __builtin_prefetch(&graph->reached[buckets[i][0]]);
    }
}

const struct block *block_graph_find(const struct block_graph *graph, uint64_t pointer)
{
    uint32_t index = index_of(graph, pointer);
    return index == NO_INDEX ? NULL : &graph->blocks->items[index];
}

static void reach(struct block_graph *graph, uint32_t index)
{
    if (index == NO_INDEX || graph->reached[index])
        return;
    graph->reached[index] = true;
    /* A block that is yet to be fed in will keep no edges. */
    if (index <= graph->next)
        array_push(&graph->pending, index);
}

void block_graph_add_root(struct block_graph *graph, uint64_t pointer)
{
    reach(graph, index_of(graph, pointer));
}

/* Where the whole words that the program may have written in the next block end. */
static target_addr words_end(const struct block_graph *graph)
{
    const struct block *block = &graph->blocks->items[graph->next];
    target_addr end = block->address + block->size;
    if (graph->slack) {
        end += graph->slack(block);
        end = block == array_last(graph->blocks) ? end : MIN(end, block[1].address);
    }
    return end & -WORD;
}

target_addr block_graph_skip_to_block(struct block_graph *graph, target_addr address)
{
    for (; graph->next < graph->blocks->count; graph->next++) {
        target_addr start = MAX(roundup(graph->blocks->items[graph->next].address, WORD), address);
        if (start < words_end(graph))
            return start;
        graph->edge_ends[graph->next] = graph->edges.count;
    }
    return UINT64_MAX;
}

static void add_roots(struct block_graph *graph, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reach(graph, index_of(graph, words[i]));
}

static void add_edges(struct block_graph *graph, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t index = index_of(graph, words[i]);
        if (index != NO_INDEX && index != graph->next && !graph->reached[index])
            array_push(&graph->edges, index);
    }
}

static void add_batch(struct block_graph *graph, target_addr address, const uint64_t *words,
                      size_t count, bool has_roots)
{
    for (target_addr at = address, end = address + count * WORD; at < end;) {
        target_addr start = MIN(block_graph_skip_to_block(graph, at), end);
        if (has_roots)
            add_roots(graph, words + (at - address) / WORD, (start - at) / WORD);
        if (start == end)
            return;
        at = MIN(words_end(graph), end);
        (graph->reached[graph->next] ? add_roots : add_edges)(
            graph, words + (start - address) / WORD, (at - start) / WORD);
    }
}

void block_graph_add_memory(struct block_graph *graph, target_addr address, const uint64_t *words,
                            size_t count, bool has_roots)
{
    for (size_t done = 0; done < count; done += BATCH_WORDS) {
        size_t size = MIN(count - done, BATCH_WORDS);
        prefetch_batch(graph, words + done, size);
        add_batch(graph, address + done * WORD, words + done, size, has_roots);
    }
}

static size_t first_edge(const struct block_graph *graph, uint32_t index)
{
    return index ? graph->edge_ends[index - 1] : 0;
}

/* Breadth first, so that the next blocks are known early enough to be prefetched. */
const bool *block_graph_mark(struct block_graph *graph)
{
    block_graph_skip_to_block(graph, UINT64_MAX);
    for (size_t done = 0; done < graph->pending.count; done++) {
        const uint32_t *next = graph->pending.items + done;
        if (done + 2 * LOOK_AHEAD < graph->pending.count) {
            __builtin_prefetch(&graph->edge_ends[next[2 * LOOK_AHEAD]]);
            __builtin_prefetch(graph->edges.items + first_edge(graph, next[LOOK_AHEAD]));
        }
        size_t end = graph->edge_ends[*next];
        for (size_t edge = first_edge(graph, *next); edge < end; edge++)
            reach(graph, graph->edges.items[edge]);
    }
    return graph->reached;
}
