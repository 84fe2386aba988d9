#include <fcntl.h>
#include <sys/resource.h>

#include "report/profile/events.h"
#include "report/recording/chunk_writer.h"
#include "report/recording/packing.h"
#include "report/recording/reader.h"
#include "tests/unit_support/made_recording.h"
#include "tests/unit_support/random.h"
#include "tests/unit_support/run_tests.h"

typedef ARRAY(char) script;

/* Appends whole calls, and returns where they start. */
static const char *add_random_calls(script *text, uint64_t *seed, size_t events)
{
    size_t start = text->count, depth = 0;
    for (size_t i = 0; i < events || depth; i++) {
        bool enters = !depth || (i < events && random_below(seed, 2));
        array_push(text, enters ? (char)('a' + random_below(seed, MADE_FUNCTIONS)) : ')');
        depth += enters ? 1 : -1;
    }
    array_push(text, '\0');
    text->count--;
    return text->items + start;
}

static void add_stacks(struct made_recording *made)
{
    for (uint32_t i = 0; i < MADE_FUNCTIONS; i++) {
        recording_add_frame(made->writer, &(struct frame_record){i - 1, 0, i, 0x1000 * (i + 1)});
        recording_add_line(made->writer,
                           &(struct line_record){0, 0x1000 * (i + 1), "in", "a.h", i});
        recording_add_line(made->writer,
                           &(struct line_record){0, 0x1000 * (i + 1), NULL, "a.c", i});
        recording_add_sample(made->writer, &(struct sample_record){0, i, 2, 2000, i == 1, "read"});
        recording_add_heap_site(made->writer,
                                &(struct heap_site_record){0, i, 2, 64, 1, 32, 32, NULL, 0});
    }
    made->run.sample_hz = 997;
    made->run.heap = true;
}

static byte_array read_whole(int fd)
{
    byte_array bytes = {0};
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    ck_assert_int_eq(pread(fd, array_extend(&bytes, size), size, 0), size);
    return bytes;
}

static void replace_whole(int fd, const uint8_t *bytes, size_t size)
{
    ck_assert(ftruncate(fd, 0) == 0 && pwrite(fd, bytes, size, 0) == (ssize_t)size);
}

static struct error *load(const char *path, struct profile **profile)
{
    return profile_load(&path, 1, &(struct profile_filter){0}, profile);
}

/* Whether the file is refused, says that it is partial, or has events that are. */
static bool shows_damage(const char *path)
{
    struct profile *profile;
    struct error *error = load(path, &profile);
    AUTO_FCLOSE FILE *sink = fopen("/dev/null", "w");
    if (!error)
        error = format_cyglog(profile, &(struct view){0}, sink);
    bool shown = error || profile->partial;
    error_free(error);
    profile_free(profile);
    return shown;
}

START_TEST(events_come_back_in_order_whatever_the_batches)
{
    uint64_t seed = 1;
    struct made_recording made;
    script scripts[3] = {0};
    made_start(&made, COUNT_OF(scripts));
    made.run.timed = true;
    for (unsigned batch = 0; batch < 200; batch++) {
        uint32_t thread = random_below(&seed, COUNT_OF(scripts));
        size_t size = random_below(&seed, batch % 20 ? 3000 : 400000);
        made_events(&made, thread, add_random_calls(&scripts[thread], &seed, size));
        if (batch % 70 == 0)
            recording_checkpoint(made.writer, &made.run);
    }
    struct profile *profile = made_finish(&made);
    struct event_reader *reader = events_open(profile, NULL);
    for (uint32_t thread = 0; thread < COUNT_OF(scripts); thread++) {
        size_t at = 0, wrong = 0;
        const struct call_event *events;
        events_start(reader, thread);
        for (size_t count; (count = events_read(reader, &events));)
            for (size_t i = 0; i < count && at < scripts[thread].count; i++, at++) {
                int letter = event_enters(&events[i]) ? 'a' + (int)events[i].arc : ')';
                wrong += letter != scripts[thread].items[at] || events[i].ns != at + 1;
            }
        ck_assert(!wrong && at == scripts[thread].count);
        ck_assert_uint_eq(profile->threads.items[thread].calls, at / 2);
        array_free(&scripts[thread]);
    }
    ck_assert_ptr_null(events_close(reader));
    profile_free(profile);
}
END_TEST

START_TEST(packed_tokens_come_back_and_garbage_is_refused)
{
    uint64_t seed = 2;
    AUTO_ARRAY byte_array packed = {0};
    AUTO_ARRAY byte_array back = {0};
    for (unsigned kinds = 1; kinds < 20000; kinds *= 3) {
        uint32_t tokens[5000];
        for (size_t i = 0; i < COUNT_OF(tokens); i++)
            tokens[i] = random_below(&seed, kinds) * 257;
        packing_pack(tokens, COUNT_OF(tokens), &packed);
        ck_assert(kinds > 100 || packed.count < COUNT_OF(tokens) * 5 / 4);
        ck_assert(!packing_unpack(&packed, sizeof tokens - 1, &back));
        ck_assert(packing_unpack(&packed, sizeof tokens, &back));
        ck_assert_uint_eq(back.count, sizeof tokens);
        ck_assert_mem_eq(back.items, tokens, sizeof tokens);
    }
    packed.count = 3; /* Inside the first token. */
    ck_assert(!packing_unpack(&packed, SIZE_MAX, &back));
    packed.items[0] = 0; /* A code that was never given. */
    ck_assert(!packing_unpack(&packed, SIZE_MAX, &back));
}
END_TEST

START_TEST(small_batches_of_many_threads_stay_small)
{
    enum {
        THREADS = 64,
        ROUNDS = 1000,
        CALLS = 8
    };
    const uint32_t call = TOKEN_FIRST_ARC << TOKEN_SHIFT;
    const uint32_t tokens[CALLS + 1] = {call, [1 ... CALLS - 1] = call | 1, 1};
    struct made_recording made;
    made_start(&made, THREADS);
    for (uint32_t i = 0; i < THREADS * ROUNDS; i++)
        recording_add_events(made.writer, &(struct events_record){i % THREADS, tokens,
                                                                  .token_count = COUNT_OF(tokens)});
    profile_free(made_finish(&made));
    ck_assert_int_lt(lseek(made.fd, 0, SEEK_END), THREADS * ROUNDS * CALLS / 20);
}
END_TEST

static byte_array make_two_checkpoints(struct made_recording *made, size_t *first_size)
{
    made_start(made, 2);
    made->run.timed = true;
    add_stacks(made);
    made_events(made, 0, "ab)c))");
    recording_checkpoint(made->writer, &made->run);
    *first_size = recording_size(made->writer);
    made_events(made, 1, "^ad/e)^d))");
    profile_free(made_finish(made));
    return read_whole(made->fd);
}

START_TEST(a_cut_at_any_byte_opens_up_to_its_last_checkpoint)
{
    struct made_recording made;
    size_t first_size;
    AUTO_ARRAY byte_array whole = make_two_checkpoints(&made, &first_size);
    ck_assert(!shows_damage(made.path));
    for (size_t size = 0; size < whole.count; size++) {
        replace_whole(made.fd, whole.items, size);
        struct profile *profile;
        struct error *error = load(made.path, &profile);
        ck_assert_int_eq(error != NULL, size < FIRST_CHUNK_OFFSET);
        if (!error) {
            ck_assert(profile->partial);
            /* With timestamps, the events that follow the checkpoint count too. */
            bool all_events = size >= first_size && profile->threads.items[1].event_chunks.count;
            ck_assert_uint_eq(profile->calls, all_events ? 5 : size >= first_size ? 3 : 0);
            ck_assert_int_ne(profile->counts, COUNTS_COMPLETE);
        }
        error_free(error);
        profile_free(profile);
    }
}
END_TEST

START_TEST(damage_at_any_byte_is_noticed)
{
    struct made_recording made;
    size_t first_size;
    AUTO_ARRAY byte_array whole = make_two_checkpoints(&made, &first_size);
    for (size_t at = 0; at < whole.count; at++) {
        whole.items[at] ^= 1U << at % 8;
        replace_whole(made.fd, whole.items, whole.count);
        ck_assert_msg(shows_damage(made.path), "byte %zu", at);
        whole.items[at] ^= 1U << at % 8;
    }
}
END_TEST

static void write_every_format(const char *path)
{
    struct profile *profile;
    struct error *error = load(path, &profile);
    AUTO_FCLOSE FILE *sink = fopen("/dev/null", "w");
    for (const struct format *format = formats; !error && format->name; format++)
        error_free(format->write(profile, &(struct view){.style.width = 40}, sink));
    error_free(error);
    profile_free(profile);
}

static void garble(byte_array *bytes, uint64_t *seed)
{
    for (unsigned i = random_below(seed, 2); i > 0 && bytes->count; i--)
        bytes->items[random_below(seed, (uint32_t)bytes->count)] =
            (uint8_t)random_below(seed, random_below(seed, 2) ? 8 : 256);
}

/* Changes the contents and gives them valid checksums, as only a hostile writer would. */
static void write_garbled_copy(const char *path, int fd, uint64_t *seed)
{
    struct recording_reader reader = {0};
    struct chunk_writer writer;
    struct chunk_header header;
    ck_assert_ptr_null(recording_open(&reader, path));
    ck_assert(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    chunk_writer_open(&writer, dup(fd), "copy");
    for (uint64_t offset = FIRST_CHUNK_OFFSET;
         recording_read_header(&reader, offset, &header) == CHUNK_GOOD &&
         recording_read_body(&reader, offset, &header) == CHUNK_GOOD;
         offset += sizeof header + header.size) {
        garble(&reader.content, seed);
        garble(&reader.ticks, seed);
        if (header.kind == CHUNK_TABLES)
            chunk_write_tables(&writer, &reader.content, header.span);
        else
            chunk_write_events(
                &writer,
                &(struct events_record){header.thread, (uint32_t *)reader.content.items,
                                        reader.content.count / sizeof(uint32_t), reader.ticks.items,
                                        reader.ticks.count, .span = header.span});
    }
    ck_assert_ptr_null(chunk_writer_close(&writer));
    recording_reader_free(&reader);
}

START_TEST(hostile_contents_crash_no_format)
{
    struct made_recording made, copy;
    size_t first_size, opened = 0;
    byte_array whole = make_two_checkpoints(&made, &first_size);
    array_free(&whole);
    made_start(&copy, 0);
    profile_free(made_finish(&copy));
    for (uint64_t round = 1; round <= 1500; round++) {
        uint64_t seed = round;
        write_garbled_copy(made.path, copy.fd, &seed);
        write_every_format(copy.path);
        opened += !shows_damage(copy.path);
    }
    ck_assert_msg(opened > 75 && opened < 1450, "%zu opened", opened);
}
END_TEST

START_TEST(unknown_chunks_are_skipped_and_newer_versions_refused)
{
    struct made_recording made;
    size_t first_size;
    AUTO_ARRAY byte_array whole = make_two_checkpoints(&made, &first_size);
    whole.count -= sizeof(struct chunk_header);
    for (unsigned i = 0; i < 2; i++) {
        struct chunk_header header = {.kind = i ? CHUNK_END : 99, .size = 3};
        header.header_hash = chunk_header_hash(&header, whole.count);
        array_append(&whole, &header, sizeof header);
        array_append(&whole, "new", header.size);
    }
    replace_whole(made.fd, whole.items, whole.count);
    ck_assert(!shows_damage(made.path));

    whole.items[offsetof(struct file_header, version)] = 7;
    replace_whole(made.fd, whole.items, whole.count);
    struct profile *profile;
    struct error *error = load(made.path, &profile);
    ck_assert(error && strstr(error->message, "format version 7, which is newer"));
    error_free(error);
}
END_TEST

START_TEST(tables_that_compress_very_well_still_open)
{
    struct made_recording made;
    made_start(&made, 1);
    for (unsigned i = 0; i < 300000; i++)
        recording_add_tally(made.writer, &(struct tally_record){.calls = 1});
    struct profile *profile = made_finish(&made);
    ck_assert(!profile->partial && profile->calls == 300000);
    profile_free(profile);
}
END_TEST

START_TEST(the_writer_stops_short_of_the_file_size_limit_and_keeps_the_counts)
{
    struct rlimit before, limit;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    limit = (struct rlimit){200000, before.rlim_max};
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
    struct made_recording made;
    made_start(&made, 1);
    AUTO_ARRAY script text = {0};
    for (uint64_t seed = 1; !recording_has_failed(made.writer);)
        made_events(&made, 0, add_random_calls(&text, &seed, 10000));
    struct error *error = recording_finish(made.writer, &made.run);
    (void)setrlimit(RLIMIT_FSIZE, &before);
    ck_assert(error && strstr(error->message, "limit on file size"));
    error_free(error);

    struct profile *profile;
    ck_assert_ptr_null(load(made.path, &profile));
    ck_assert(profile->partial && profile->calls == text.count / 2);
    free(made_report(profile, format_cyglog, &(struct view){0}));
    profile_free(profile);
}
END_TEST

START_TEST(a_full_disk_is_reported_by_name)
{
    struct recording_writer *writer = recording_create(open("/dev/full", O_WRONLY), "cygdata.1");
    ck_assert(recording_has_failed(writer));
    struct error *error = recording_finish(writer, &(struct run_record){0});
    ck_assert_str_eq(error->message, "cannot write cygdata.1: No space left on device");
    error_free(error);
}
END_TEST

int main(void)
{
    return RUN_TESTS(
        "recording", events_come_back_in_order_whatever_the_batches,
        packed_tokens_come_back_and_garbage_is_refused, small_batches_of_many_threads_stay_small,
        a_cut_at_any_byte_opens_up_to_its_last_checkpoint, damage_at_any_byte_is_noticed,
        hostile_contents_crash_no_format, unknown_chunks_are_skipped_and_newer_versions_refused,
        tables_that_compress_very_well_still_open,
        the_writer_stops_short_of_the_file_size_limit_and_keeps_the_counts,
        a_full_disk_is_reported_by_name);
}
