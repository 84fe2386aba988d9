#include "report/resolve/log_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define BLOCK_SIZE ((size_t)64 * 1024)
#define SHORTEST_LINE (sizeof "+0 0 0")
#define NULL_POINTER "(nil)" /* glibc's %p. */
#define MAX_HEX_DIGITS 16

struct log_reader {
    FILE *in;
    uint64_t line; /* How many lines have been read to their end. */
    size_t kept;   /* How many bytes of an unfinished line are at the start of `text`. */
    bool after_carriage_return, ended;
    struct error *error;
    uint64_t exits; /* The "-" lines so far. */
    size_t entry_count;
    struct log_entry entries[(LOG_MAX_LINE + BLOCK_SIZE) / SHORTEST_LINE + 1];
    /* A newline follows the text, and stops every scan. The slack is for comparing with words. */
    char text[LOG_MAX_LINE + BLOCK_SIZE + 1 + sizeof NULL_POINTER];
};

/* Each digit's value plus one. */
static const uint8_t hex_digits[256] = {
    ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
    ['a'] = 11, 12, 13, 14, 15, 16,              //
    ['A'] = 11, 12, 13, 14, 15, 16,
};

/* The scanners below advance `at`, and on failure leave it at what they could not read. */

static inline bool skip_blanks(const char **at)
{
    const char *start = *at;
    while (**at == ' ' || **at == '\t')
        ++*at;
    return *at != start;
}

static inline bool ends_line(char character)
{
    return character == '\n' || character == '\r';
}

static inline bool scan_level(const char **at, int32_t *level)
{
    bool negative = **at == '-';
    const char *start = *at += negative;
    int32_t value = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        if ((value = value * 10 + (**at - '0')) > LOG_MAX_LEVEL)
            return false;
    *level = negative ? -value : value;
    return *at != start;
}

static bool scan_null_pointer(const char **at)
{
    const char *word = NULL_POINTER;
    for (; *word && (**at | ' ') == *word; word++)
        ++*at;
    return !*word;
}

static inline bool scan_address(const char **at, uint64_t *address, size_t *digits)
{
    const char *next = *at;
    *address = 0;
    *digits = MAX_HEX_DIGITS;
    if (*next == '(')
        return scan_null_pointer(at);
    if (next[0] == '0' && (next[1] | ' ') == 'x')
        next += 2;
    const char *start = next;
    uint64_t value = 0;
    for (unsigned digit; (digit = hex_digits[(uint8_t)*next]); next++)
        value = value * 16 + digit - 1;
    *address = value;
    *digits = (size_t)(next - start);
    *at = *digits > MAX_HEX_DIGITS ? start : next;
    return *digits && *digits <= MAX_HEX_DIGITS;
}

/* Succeeds at the line's end. Keeps nothing of a line that ends at `cut` in a call site that is
 * shorter than its function's address. */
static inline bool scan_line(struct log_reader *reader, const char **at, const char *cut)
{
    if (**at != '+' && **at != '-') {
        if (!memcmp(*at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
            *at += strlen(BYTE_ORDER_MARK);
        skip_blanks(at);
        if (**at != '+' && **at != '-')
            return ends_line(**at);
    }
    bool enters = *(*at)++ == '+';
    struct log_entry *entry = &reader->entries[reader->entry_count];
    size_t function_digits, site_digits;
    if (!skip_blanks(at) || !scan_level(at, &entry->level) || !skip_blanks(at) ||
        !scan_address(at, &entry->function, &function_digits) || !skip_blanks(at) ||
        !scan_address(at, &entry->site, &site_digits))
        return false;
    if (*at == cut && site_digits < function_digits)
        return true;
    skip_blanks(at);
    reader->entry_count += enters && ends_line(**at);
    reader->exits += !enters;
    return ends_line(**at);
}

static struct error *bad_line(const struct log_reader *reader, const char *line, bool too_long)
{
    uint64_t number = reader->line + 1;
    if (too_long)
        return error_new("line %" PRIu64 " is longer than %d bytes, so this is not a cyglog",
                         number, LOG_MAX_LINE);
    size_t size = strcspn(line, "\r\n");
    if (!line[size])
        return error_new("line %" PRIu64 " holds a zero byte; a cyglog is ASCII or UTF-8 text",
                         number);
    return error_new("line %" PRIu64 " is not \"+ LEVEL FUNCTION SITE\" or \"- LEVEL FUNCTION "
                     "SITE\": \"%.*s\"",
                     number, size < 60 ? (int)size : 60, line);
}

static void scan_lines(struct log_reader *reader, const char *at, const char *end, const char *cut)
{
    while (at < end) {
        const char *line = at;
        if (!scan_line(reader, &at, cut) && at != cut) {
            reader->error = bad_line(reader, line, false);
            break;
        }
        if (at - line > LOG_MAX_LINE) {
            reader->error = bad_line(reader, line, true);
            break;
        }
        reader->line += !(reader->after_carriage_return && at == line && *at == '\n');
        reader->after_carriage_return = *at++ == '\r';
    }
}

static void read_block(struct log_reader *reader)
{
    size_t size = fread(reader->text + reader->kept, 1, BLOCK_SIZE, reader->in);
    if (ferror(reader->in)) {
        reader->error = error_errno("cannot read");
        return;
    }
    char *end = reader->text + reader->kept + size;
    *end = '\n';
    reader->ended = size < BLOCK_SIZE;
    const char *whole = end;
    while (!reader->ended && whole > reader->text && !ends_line(whole[-1]))
        whole--;
    scan_lines(reader, reader->text, whole, end);
    reader->kept = (size_t)(end - whole);
    if (reader->kept <= LOG_MAX_LINE)
        memmove(reader->text, whole, reader->kept);
    else if (!reader->error)
        reader->error = bad_line(reader, whole, true);
}

struct log_reader *log_reader_open(FILE *in)
{
    struct log_reader *reader = NEW(struct log_reader);
    reader->in = in;
    return reader;
}

size_t log_reader_read(struct log_reader *reader, const struct log_entry **entries)
{
    reader->entry_count = 0;
    while (!reader->entry_count && !reader->ended && !reader->error)
        read_block(reader);
    *entries = reader->entries;
    return reader->entry_count;
}

uint64_t log_reader_exits(const struct log_reader *reader)
{
    return reader->exits;
}

struct error *log_reader_close(struct log_reader *reader)
{
    struct error *error = reader->error;
    free(reader);
    return error;
}
