/* The graph of blocks and the set of ranges, against models that look at everything. */
#include "launcher/features/heap/block_graph.h"
#include "launcher/features/heap/range_set.h"
#include "tests/unit_support/run_tests.h"

#define BASE UINT64_C(0x7f0000000000)
#define WORD sizeof(uint64_t)
#define WORDS 400000
#define MAX_BLOCKS 300

static uint64_t memory[WORDS];
static unsigned seed = 1;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

/* Clusters of small blocks, some empty, with large blocks and large gaps between them. */
static block_list make_blocks(void)
{
    block_list blocks = {0};
    for (size_t at = below(50); blocks.count < MAX_BLOCKS;) {
        uint64_t size = below(200) ? below(100) : below(1200000);
        if (at + size / WORD + 1 >= WORDS)
            break;
        array_push(&blocks, (struct block){BASE + at * WORD, .size = size});
        at += (size + WORD - 1) / WORD + !size + (below(200) ? below(3) : below(150000));
    }
    return blocks;
}

static const struct block *holder_of(const block_list *blocks, uint64_t address)
{
    array_each(block, blocks)
        if (address == block->address || address - block->address < block->size)
            return block;
    return NULL;
}

static void mark(const block_list *blocks, uint64_t pointer, bool *reached)
{
    const struct block *block = holder_of(blocks, pointer);
    if (!block || reached[block - blocks->items])
        return;
    reached[block - blocks->items] = true;
    for (size_t i = 0; i < block->size / WORD; i++) {
        uint64_t word = memory[(block->address - BASE) / WORD + i];
        if (word)
            mark(blocks, word, reached);
    }
}

static uint64_t near_a_block(const block_list *blocks)
{
    const struct block *block = &blocks->items[below(blocks->count)];
    return block->address + below(block->size + 4) - 1;
}

/* Only the first half of the memory has roots. */
static size_t check_one_heap(const block_list *blocks)
{
    memset(memory, 0, sizeof memory);
    for (size_t i = 0; i < blocks->count * 3 / 2; i++)
        memory[(near_a_block(blocks) + 1 - BASE) / WORD % WORDS] = near_a_block(blocks);
    bool expected[MAX_BLOCKS] = {0};
    for (size_t i = 0; i < WORDS / 2; i++) {
        const struct block *block = memory[i] ? holder_of(blocks, BASE + i * WORD) : NULL;
        if (memory[i] && (!block || BASE + (i + 1) * WORD > block->address + block->size))
            mark(blocks, memory[i], expected);
    }

    struct block_graph *graph = block_graph_create(blocks, NULL);
    for (size_t at = 0, count; at < WORDS; at += count) {
        size_t left = WORDS / 2 - at % (WORDS / 2);
        count = 1 + below(left < 40 ? left : 40);
        block_graph_add_memory(graph, BASE + at * WORD, memory + at, count, at < WORDS / 2);
    }
    const bool *reached = block_graph_mark(graph);
    ck_assert_mem_eq(reached, expected, blocks->count);
    size_t count = 0;
    for (size_t i = 0; i < blocks->count; i++)
        count += reached[i];
    block_graph_free(graph);
    return count;
}

START_TEST(the_graph_reaches_what_a_plain_search_does)
{
    size_t reached = 0, all = 0;
    for (int round = 0; round < 100; round++) {
        AUTO_ARRAY block_list blocks = make_blocks();
        reached += blocks.count ? check_one_heap(&blocks) : 0;
        all += blocks.count;
    }
    ck_assert(reached > all / 10 && reached < all - all / 10);
}
END_TEST

START_TEST(a_range_set_agrees_with_an_array)
{
    bool held[100] = {0};
    struct range_set set = {0};
    for (int step = 0; step < 20000; step++) {
        struct address_range range = {.start = below(85)};
        range.end = range.start + below(15);
        bool adds = below(2);
        (adds ? range_set_add : range_set_remove)(&set, range);
        memset(held + range.start, adds, range.end - range.start);
        size_t runs = 0;
        for (size_t i = 0; i < COUNT_OF(held); i++) {
            if (range_set_holds(&set, i) != held[i])
                ck_abort_msg("step %d is wrong at %zu", step, i);
            runs += held[i] && (!i || !held[i - 1]);
        }
        ck_assert_uint_eq(set.ranges.count, runs);
    }
    range_set_free(&set);
}
END_TEST

int main(void)
{
    return RUN_TESTS("block_graph", the_graph_reaches_what_a_plain_search_does,
                     a_range_set_agrees_with_an_array);
}
