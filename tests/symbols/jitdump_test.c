#include <sys/mman.h>

#include "base/array.h"
#include "base/memory.h"
#include "symbols/jitdump.h"
#include "tests/unit_support/run_tests.h"

#define SPAN 200
#define RECORDS 40
#define QUERIES 300

/* A jitdump, and what it says after each record. Record N has the time N. */
struct history {
    byte_array bytes;
    size_t ends[RECORDS + 1];
    long owners[RECORDS + 1][SPAN];
};

#define APPEND_WORDS(bytes, ...)                                                                   \
    array_append(bytes, ((uint64_t[]){__VA_ARGS__}), sizeof((uint64_t[]){__VA_ARGS__}))

static uint64_t pair(uint64_t low, uint64_t high)
{
    return low | high << 32;
}

static uint64_t below(unsigned short seed[3], uint64_t limit)
{
    return (uint64_t)nrand48(seed) % limit;
}

static void make_history(struct history *history, unsigned short seed[3], bool uses_ticks)
{
    byte_array *bytes = &history->bytes;
    uint64_t starts[RECORDS + 1] = {0}, sizes[RECORDS + 1] = {0};
    APPEND_WORDS(bytes, pair(0x4A695444, 1), 48, 0, 0, uses_ticks, 0);
    for (uint64_t time = 1; time <= RECORDS; time++) {
        long *owners = history->owners[time];
        memcpy(owners, history->owners[time - 1], sizeof history->owners[0]);
        uint64_t kind = below(seed, 3), start = 1 + below(seed, SPAN - 40);
        uint64_t index = below(seed, time);
        if (kind == 1 && sizes[index]) {
            APPEND_WORDS(bytes, pair(1, 64), time, 0, start, starts[index], start, sizes[index],
                         index);
            memset(owners + starts[index], 0, sizes[index] * sizeof *owners);
        } else if (kind == 2) {
            APPEND_WORDS(bytes, pair(2 + below(seed, 9), 24), time, start);
            index = 0;
        } else {
            char name[64] = "";
            index = time;
            sizes[index] = below(seed, 40);
            size_t tail = (size_t)sprintf(name, "%ld", (long)index) + 1 + sizes[index];
            APPEND_WORDS(bytes, pair(0, 56 + tail), time, 0, start, start, sizes[index], index);
            array_append(bytes, name, tail);
        }
        starts[index] = start;
        for (size_t i = 0; i < sizes[index]; i++)
            owners[start + i] = (long)index;
        history->ends[time] = bytes->count;
    }
}

static int file_of(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("jitdump", 0);
    ck_assert_int_eq(write(fd, bytes, size), (ssize_t)size);
    return fd;
}

static void ask(int fd, struct jitdump_query queries[QUERIES], unsigned short seed[3])
{
    for (size_t i = 0; i < QUERIES; i++)
        queries[i] = (struct jitdump_query){
            .address = below(seed, SPAN),
            .time = {below(seed, RECORDS + 1), below(seed, RECORDS + 1)},
        };
    jitdump_answer(fd, queries, QUERIES);
}

START_TEST(an_address_has_the_name_that_it_had_then_up_to_any_cut)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 200; round++) {
        struct history history = {0};
        bool uses_ticks = round & 1;
        make_history(&history, seed, uses_ticks);
        size_t size = round & 2 ? below(seed, history.bytes.count) : history.bytes.count;
        AUTO_CLOSE int fd = file_of(history.bytes.items, size);
        struct jitdump_query queries[QUERIES];
        ask(fd, queries, seed);
        for (const struct jitdump_query *query = queries; query < queries + QUERIES; query++) {
            uint64_t time = uses_ticks ? query->time.ticks : query->time.monotonic_ns;
            AUTO_FREE char *name = jitdump_name(fd, &query->code);
            if (history.ends[time] <= size)
                ck_assert_int_eq(name ? strtol(name, NULL, 10) : 0,
                                 history.owners[time][query->address]);
        }
        array_free(&history.bytes);
    }
}
END_TEST

START_TEST(a_damaged_file_gives_only_code_that_covers_the_address)
{
    unsigned short seed[3] = {4, 5, 6};
    for (int round = 0; round < 200; round++) {
        struct history history = {0};
        make_history(&history, seed, false);
        for (int i = 0; i < 20; i++)
            history.bytes.items[below(seed, history.bytes.count)] = (uint8_t)nrand48(seed);
        AUTO_CLOSE int fd = file_of(history.bytes.items, history.bytes.count);
        struct jitdump_query queries[QUERIES];
        ask(fd, queries, seed);
        bool is_sound = true;
        for (const struct jitdump_query *query = queries; query < queries + QUERIES; query++) {
            AUTO_FREE char *name = jitdump_name(fd, &query->code);
            is_sound &= !name || (name[0] && query->address - query->code.start < query->code.size);
        }
        ck_assert_msg(is_sound, "round %d", round);
        array_free(&history.bytes);
    }
}
END_TEST

int main(void)
{
    return RUN_TESTS("jitdump", an_address_has_the_name_that_it_had_then_up_to_any_cut,
                     a_damaged_file_gives_only_code_that_covers_the_address);
}
