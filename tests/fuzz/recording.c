/* Fuzzes the reader of recordings and every format behind it. Checksums would stop any changed
 * file at the door, so the input is the contents: the number of tokens in one byte, a byte for
 * each, which also serve as ticks, and then a Tables message. */
#include <sys/mman.h>

#include "base/cursor.h"
#include "report/page/page.h"
#include "report/recording/chunk_writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_recording(int fd, struct cursor input)
{
    uint32_t tokens[UINT8_MAX];
    size_t count = cursor_unsigned(&input, 1);
    for (size_t i = 0; i < count; i++) {
        uint32_t byte = (uint32_t)cursor_unsigned(&input, 1);
        tokens[i] = byte >> 2 << TOKEN_SHIFT | (byte & 3);
    }
    struct chunk_writer writer;
    chunk_writer_open(&writer, dup(fd), "fuzzed");
    for (uint32_t thread = 0; thread < 2; thread++)
        chunk_write_events(&writer,
                           &(struct events_record){thread, tokens, count, (uint8_t *)tokens,
                                                   .ticks_size = count * sizeof *tokens});
    chunk_write_tables(&writer,
                       &(byte_array){.items = (uint8_t *)input.at, .count = cursor_left(&input)},
                       (struct time_span){0});
    error_free(chunk_writer_close(&writer));
}

static void write_reports(const struct profile *profile, const struct view *view)
{
    AUTO_FCLOSE FILE *sink = fopen("/dev/null", "w");
    for (const struct format *format = formats; format->name; format++)
        error_free(format->write(profile, view, sink));
    struct diff *diff = NULL;
    struct profile_filter filter = {0};
    error_free(diff_new(profile, profile, &filter, &diff));
    error_free(diff_print(diff, view, false, sink));
    error_free(page_write(profile, diff, view, sink));
    diff_free(diff);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("fuzzed", 0);
    write_recording(fd, cursor_over(data, size));
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct profile *profile;
    error_free(profile_load((const char *[]){path, path}, 1 + size % 2, &(struct profile_filter){0},
                            &profile));
    if (profile)
        write_reports(profile, &(struct view){.style.width = size % 3 * 20,
                                              .reverse = size % 5 == 0,
                                              .last = size % 7 % 4,
                                              .longer_than_ns = size % 11 == 0,
                                              .weight = size % (WEIGHT_ALLOCATIONS + 1)});
    profile_free(profile);
    return 0;
}
