#include "report/resolve/resolve.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "report/formats/cyglog.h"
#include "report/output/stream.h"
#include "report/resolve/log_reader.h"
#include "report/resolve/survey.h"
#include "report/text/units.h"
#include "symbols/demangle.h"

#define CALL_BITS 13
#define LINE_START "        + "
#define UNKNOWN_NAME "\?\?()\n"

/* The text of one function called from one site. */
struct call_text {
    uint64_t function, site;
    const char *name; /* NULL in an unused entry. */
    size_t name_size;
    char addresses[55]; /* " 0x401136 (from 0x40118c)  " */
    uint8_t addresses_size;
};

struct resolver {
    struct image *program;
    struct log_survey survey;
    bool demangled;
    char **names; /* By function, as they end a line. Made when first needed. */
    struct call_text calls[1 << CALL_BITS]; /* A cache of recent calls, by hash. */
};

static const char *name_at(struct resolver *resolver, link_addr address)
{
    size_t count;
    const struct image_function *functions = image_functions(resolver->program, &count);
    uint32_t index = image_function_at(resolver->program, address);
    if (index == NO_INDEX || !functions[index].symbol || functions[index].address != address)
        return UNKNOWN_NAME;
    if (!resolver->names[index]) {
        const char *symbol = functions[index].symbol;
        AUTO_FREE char *name = resolver->demangled ? demangle(symbol) : memory_string(symbol);
        AUTO_FREE char *printable = text_printable(name);
        bool has_parameters = strcmp(name, symbol) != 0 && strchr(name, '(');
        resolver->names[index] = memory_format("%s%s\n", printable, has_parameters ? "" : "()");
    }
    return resolver->names[index];
}

static const struct call_text *text_of(struct resolver *resolver, const struct log_entry *entry)
{
    struct call_text *text =
        &resolver->calls[log_address_hash(entry->function + (entry->site << 20), CALL_BITS)];
    if (text->name && text->function == entry->function && text->site == entry->site)
        return text;
    text->function = entry->function;
    text->site = entry->site;
    text->name = name_at(resolver, entry->function - resolver->survey.bias);
    text->name_size = strlen(text->name);
    text->addresses_size =
        (uint8_t)snprintf(text->addresses, sizeof text->addresses,
                          " 0x%" PRIx64 " (from 0x%" PRIx64 ")  ", entry->function, entry->site);
    return text;
}

static void put_entry(struct resolver *resolver, const struct log_entry *entry,
                      struct line_buffer *buffer)
{
    const struct call_text *text = text_of(resolver, entry);
    /* A log that grew since the survey may have gone lower. */
    int32_t corrected = entry->level + resolver->survey.correction;
    size_t level = corrected < 0 ? 0 : (size_t)corrected;
    char *at = line_buffer_reserve(buffer, sizeof LINE_START + MAX_DECIMAL_DIGITS +
                                               sizeof text->addresses + level + text->name_size);
    memcpy(at, LINE_START " ", strlen(LINE_START " "));
    at = put_decimal(at + strlen(LINE_START) + (level < 10), level);
    memcpy(at, text->addresses, sizeof text->addresses);
    at += text->addresses_size;
    memset(at, ' ', level);
    line_buffer_commit(buffer, mempcpy(at + level, text->name, text->name_size));
}

static void put_header(const struct resolver *resolver, FILE *out)
{
    size_t symbols = 0, stored = 0, count;
    struct image_name name;
    for (struct image_name_iterator next = {0}; image_next_name(resolver->program, &next, &name);)
        symbols++;
    const struct image_function *functions = image_functions(resolver->program, &count);
    for (size_t i = 0; i < count; i++)
        stored += functions[i].symbol != NULL;
    AUTO_FREE char *path = text_printable(image_path(resolver->program));
    (void)fprintf(out,
                  "Loading symbols from %s ... OK\n"
                  "Seen %zu symbols, stored %zu function offsets\n"
                  "Level correction set to %" PRId32 "\n",
                  path, symbols, stored, resolver->survey.correction);
}

static struct error *put_entries(struct resolver *resolver, FILE *log, FILE *out)
{
    size_t function_count;
    (void)image_functions(resolver->program, &function_count);
    resolver->names = memory_alloc(function_count, sizeof *resolver->names);
    struct line_buffer buffer = {.out = out};
    struct log_reader *reader = log_reader_open(log);
    const struct log_entry *entries;
    for (size_t count; !ferror(out) && (count = log_reader_read(reader, &entries));)
        for (size_t i = 0; i < count; i++)
            put_entry(resolver, &entries[i], &buffer);
    line_buffer_close(&buffer);
    for (size_t i = 0; i < function_count; i++)
        free(resolver->names[i]);
    free(resolver->names);
    return log_reader_close(reader);
}

static char *describe_cut(const struct log_survey *survey)
{
    if (survey->entries == CYGLOG_CUT_CALLS)
        return memory_format("the log was cut after %s calls, which is all that cyglaunch writes; "
                             "cygreport --format cyglog gives the whole run",
                             units_count(survey->entries).text);
    if (survey->entries <= survey->exits)
        return NULL;
    uint64_t open = survey->entries - survey->exits;
    return memory_format("the log ends inside %s call%s: it was cut, or its program ended there",
                         units_count(open).text, units_plural(open));
}

static struct error *resolve_stream(struct image *program, FILE *log, bool demangled, FILE *out,
                                    char **cut)
{
    AUTO_FREE struct resolver *resolver = NEW(struct resolver);
    resolver->program = program;
    resolver->demangled = demangled;
    off_t start = ftello(log);
    TRY(log_survey(log, program, &resolver->survey));
    if (fseeko(log, start, SEEK_SET) != 0)
        return error_errno("cannot read it again");
    put_header(resolver, out);
    TRY(put_entries(resolver, log, out));
    (void)fputs("done\n", out);
    *cut = describe_cut(&resolver->survey);
    return NULL;
}

/* A log is read twice, so one that comes through a pipe is kept in a file with no name. */
static struct error *make_seekable(FILE **log)
{
    if (ftello(*log) >= 0)
        return NULL;
    AUTO_FCLOSE FILE *pipe = TAKE(*log);
    if (!(*log = tmpfile()))
        return error_errno("cannot make a temporary file");
    char block[BUFSIZ];
    for (size_t size; !ferror(*log) && (size = fread(block, 1, sizeof block, pipe));)
        (void)fwrite(block, 1, size, *log);
    if (ferror(pipe) || ferror(*log) || fseeko(*log, 0, SEEK_SET) != 0)
        return error_errno("cannot copy it to a temporary file");
    return NULL;
}

struct error *resolve_log(const char *program_path, const char *log_path, bool demangled, FILE *out,
                          char **cut)
{
    bool from_stdin = !strcmp(log_path, "-");
    AUTO_FCLOSE FILE *log = from_stdin ? stdin : fopen(log_path, "re");
    if (!log)
        return error_errno("cannot open %s", log_path);
    int fd = open(program_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_errno("cannot open %s", program_path);
    struct image *program;
    TRY(image_open_any_machine(fd, program_path, &program));
    struct error *error = make_seekable(&log) ?: resolve_stream(program, log, demangled, out, cut);
    image_close(program);
    return error_prefix(error, "%s", from_stdin ? "standard input" : log_path);
}
