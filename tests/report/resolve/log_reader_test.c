#include <inttypes.h>

#include "base/array.h"
#include "report/resolve/log_reader.h"
#include "tests/unit_support/run_tests.h"

typedef ARRAY(struct log_entry) entry_array;

struct sample_log {
    char *text;
    size_t size, lines;
    entry_array entries;
};

#define PICK(seed, ...)                                                                            \
    ((const char *[]){__VA_ARGS__})[nrand48(seed) % COUNT_OF(((const char *[]){__VA_ARGS__}))]

static struct error *read_all(char *text, size_t size, entry_array *entries)
{
    AUTO_FCLOSE FILE *in = fmemopen(text, size, "r");
    struct log_reader *reader = log_reader_open(in);
    const struct log_entry *some;
    entries->count = 0;
    for (size_t count; (count = log_reader_read(reader, &some));)
        array_append(entries, some, count);
    return log_reader_close(reader);
}

static void put_address(FILE *out, unsigned short seed[3], uint64_t address)
{
    (void)fputs(PICK(seed, " ", "\t", "   "), out);
    if (!address)
        (void)fputs(PICK(seed, "(nil)", "(NIL)", "0x0"), out);
    else if (nrand48(seed) % 2)
        (void)fprintf(out, "%s%" PRIx64, PICK(seed, "0x", "0X", ""), address);
    else
        (void)fprintf(out, "%s%016" PRIX64, PICK(seed, "0x", "0X", ""), address);
}

static uint64_t any_address(unsigned short seed[3])
{
    uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed);
    return bits >> nrand48(seed) % 64;
}

/* `untidy` logs are spelled in every way that reads the same. */
static struct sample_log make_log(unsigned short seed[3], size_t events, bool untidy)
{
    struct sample_log log = {0};
    FILE *out = open_memstream(&log.text, &log.size);
    const char *newline = untidy ? PICK(seed, "\n", "\r\n", "\r") : "\n";
    (void)fputs(untidy ? PICK(seed, "", "\xef\xbb\xbf") : "", out);
    for (; events; events--, log.lines++) {
        bool enters = nrand48(seed) % 2;
        struct log_entry entry = {.level = (int32_t)(nrand48(seed) % 300) - 100};
        entry.function = untidy ? any_address(seed) : 0x401000 + (uint64_t)nrand48(seed) % 0x1000;
        entry.site = untidy ? any_address(seed) : 0x402000 + (uint64_t)nrand48(seed) % 0x1000;
        if (enters)
            array_push(&log.entries, entry);
        if (!untidy) {
            (void)fprintf(out, "%c %d %#" PRIx64 " %#" PRIx64 "\n", enters ? '+' : '-', entry.level,
                          entry.function, entry.site);
            continue;
        }
        for (; nrand48(seed) % 8 == 0; log.lines++)
            (void)fprintf(out, "%s%s", PICK(seed, "", " \t"), newline);
        (void)fprintf(out, "%s%c %d", PICK(seed, "", "", "  "), enters ? '+' : '-', entry.level);
        put_address(out, seed, entry.function);
        put_address(out, seed, entry.site);
        (void)fprintf(out, "%s%s", PICK(seed, "", " "), newline);
    }
    ck_assert_int_eq(fclose(out), 0);
    return log;
}

static void free_log(struct sample_log *log)
{
    free(log->text);
    array_free(&log->entries);
}

static bool is_prefix(const entry_array *read, const entry_array *written)
{
    bool same = read->count <= written->count;
    for (size_t i = 0; same && i < read->count; i++)
        same = read->items[i].level == written->items[i].level &&
               read->items[i].function == written->items[i].function &&
               read->items[i].site == written->items[i].site;
    return same;
}

START_TEST(any_spelling_reads_as_written_and_a_bad_line_is_named)
{
    unsigned short seed[3] = {1, 2, 3};
    AUTO_ARRAY entry_array read = {0};
    for (int round = 0; round < 60; round++) {
        CLEANUP(free_log) struct sample_log log = make_log(seed, 1 + nrand48(seed) % 8000, true);
        ck_assert_ptr_null(read_all(log.text, log.size, &read));
        ck_assert(read.count == log.entries.count && is_prefix(&read, &log.entries));

        AUTO_FREE char *spoiled = NULL, *expected = NULL;
        int size = asprintf(&spoiled, "%s%s\n+ 0 1 2\n", log.text,
                            PICK(seed, "+ 1 0x10", "* 1 0x10 0x20", "+ 1 0x10 0x20 3", "+ x 1 2",
                                 "- 1 0x 0x20", "+ 1 0x10 0x2g", "+ 99999999999 1 2", "+1 1 2",
                                 "+ 1 0x10000000000000000 2", "+ 1 (nil 2"));
        ck_assert(size > 0 && asprintf(&expected, "line %zu is not", log.lines + 1) > 0);
        struct error *error = read_all(spoiled, (size_t)size, &read);
        ck_assert_msg(error && strstr(error->message, expected), "%s", expected);
        ck_assert(read.count == log.entries.count);
        error_free(error);
    }
}
END_TEST

START_TEST(a_log_cut_anywhere_gives_whole_entries_only)
{
    unsigned short seed[3] = {4, 5, 6};
    AUTO_ARRAY entry_array read = {0};
    CLEANUP(free_log) struct sample_log log = make_log(seed, 60, false);
    size_t whole = 0;
    for (size_t size = 1, line = 0; size < log.size; size++) {
        if (log.text[size] == '\n') {
            whole += log.text[line] == '+';
            line = size + 1;
        }
        ck_assert_ptr_null(read_all(log.text, size, &read));
        ck_assert_msg(read.count == whole && is_prefix(&read, &log.entries), "cut at %zu", size);
    }
}
END_TEST

START_TEST(damage_keeps_the_entries_before_it)
{
    unsigned short seed[3] = {7, 8, 9};
    AUTO_ARRAY entry_array read = {0};
    for (int round = 0; round < 500; round++) {
        CLEANUP(free_log) struct sample_log log = make_log(seed, 40, round % 2);
        size_t at = (size_t)nrand48(seed) % log.size;
        log.text[at] = (char)nrand48(seed);
        struct error *error = read_all(log.text, log.size, &read);
        ck_assert(!error || !strncmp(error->message, "line ", 5));
        /* The damaged line itself may still read as an entry, and be split from its rest. */
        read.count -= error && read.count;
        ck_assert(error ? is_prefix(&read, &log.entries) : read.count + 1 >= log.entries.count);
        error_free(error);
    }
}
END_TEST

int main(void)
{
    return RUN_TESTS("log_reader", any_spelling_reads_as_written_and_a_bad_line_is_named,
                     a_log_cut_anywhere_gives_whole_entries_only,
                     damage_keeps_the_entries_before_it);
}
