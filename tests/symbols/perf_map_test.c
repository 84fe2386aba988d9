#include <string.h>

#include "base/cleanup.h"
#include "symbols/perf_map.h"
#include "tests/unit_support/run_tests.h"

#define SPAN 300

static struct perf_map *read_text(const char *text, const target_addr *addresses, size_t count)
{
    AUTO_FCLOSE FILE *file = fmemopen((char *)text, strlen(text), "r");
    return perf_map_read(file, addresses, count);
}

START_TEST(each_spelling_reads_like_the_clean_one)
{
    static const char *const texts[] = {
        "1a0 1f int A.b(int)\n",
        "0x00001a0 0x0001f int A.b(int)",
        "\xef\xbb\xbf"
        "1A0 1F int A.b(int)\r\n",
        "\n\r\n 0X1a0\t1f  int A.b(int) \r200 10 next\r",
        "1a0 1f int A.b(int)\nrubbish\n1a0 0 empty\n1a0 -1 negative\n1a0 ffffffffffffffff all\n1a0 "
        "1f",
    };
    static const target_addr addresses[] = {0x1bf, 0x1be, 0x1a0, 0x19f, 0x1a0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct perf_map *map = read_text(texts[i], addresses, COUNT_OF(addresses));
        const struct perf_map_entry *entry = perf_map_find(map, 0x1a0);
        ck_assert_msg(entry && entry == perf_map_find(map, 0x1be), "text %zu", i);
        ck_assert_str_eq(entry->name, "int A.b(int)");
        ck_assert(!perf_map_find(map, 0x19f) && !perf_map_find(map, 0x1bf));
        perf_map_free(map);
    }
}
END_TEST

START_TEST(the_last_line_that_covers_an_address_names_it)
{
    unsigned short seed[3] = {7, 8, 9};
    for (int round = 0; round < 100; round++) {
        char text[1024];
        long owners[SPAN] = {0};
        target_addr addresses[SPAN];
        int size = 0;
        for (long line = 1; line <= 30; line++) {
            long start = nrand48(seed) % (SPAN - 40), length = nrand48(seed) % 40;
            size += sprintf(text + size, "%lx %lx %ld\n", start, length, line);
            while (length--)
                owners[start + length] = line;
        }
        for (size_t i = 0; i < SPAN; i++)
            addresses[i] = (target_addr)nrand48(seed) % SPAN;
        struct perf_map *map = read_text(text, addresses, SPAN);
        for (size_t i = 0; i < SPAN; i++) {
            const struct perf_map_entry *entry = perf_map_find(map, addresses[i]);
            ck_assert_int_eq(entry ? strtol(entry->name, NULL, 10) : 0, owners[addresses[i]]);
        }
        perf_map_free(map);
    }
}
END_TEST

int main(void)
{
    return RUN_TESTS("perf map", each_spelling_reads_like_the_clean_one,
                     the_last_line_that_covers_an_address_names_it);
}
