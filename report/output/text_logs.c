#include "report/output/text_logs.h"

#include <fcntl.h>
#include <regex.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/memory.h"
#include "report/formats/cyglog.h"
#include "report/output/file.h"
#include "report/output/stream.h"

struct log_file {
    char *path; /* NULL if the log gets no file. */
    int draft;  /* Where it is written if `path` holds an earlier log, or else -1. */
    UT_hash_handle hh;
};

struct writer {
    struct log_file *files; /* By log number. */
    size_t count;
    struct cyglog *cyglog;
    uint32_t log; /* Whose section is open, or 0. */
    struct output_stream stream;
    bool is_open;
    ARRAY(uint32_t) stack; /* The arcs of the calls that began in this section, by depth. */
    struct error *failure;
};

static char *path_of(const struct text_log *log, const char *prefix)
{
    char *path = memory_string(log->pattern[0] == '/' ? "" : prefix);
    const char *rest = log->pattern;
    for (const char *pid; (pid = strstr(rest, "%d")); rest = pid + strlen("%d")) {
        AUTO_FREE char *start = path;
        path = memory_format("%s%.*s%d", start, (int)(pid - rest), rest, log->pid);
    }
    AUTO_FREE char *start = path;
    return memory_format("%s%s", start, rest);
}

static bool holds_cyglog(int fd)
{
    char start[128] = "";
    ssize_t size = pread(fd, start, sizeof start - 1, 0);
    regex_t line;
    if (regcomp(&line, "^[-+] -?[0-9]+ 0x[0-9a-f]+ (0x[0-9a-f]+|\\(nil\\))\r?\n",
                REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return false;
    bool matches = regexec(&line, start, 0, NULL, 0) == 0;
    regfree(&line);
    return size == 0 || matches;
}

static struct error *prepare_log(struct log_file *file)
{
    const char *path = file->path;
    /* Merely opening a device or a pipe has effects. */
    struct stat status;
    bool is_file = lstat(path, &status) != 0 || S_ISREG(status.st_mode);
    AUTO_CLOSE int fd =
        is_file ? open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, PRIVATE_FILE) : -1;
    if (!is_file || (fd >= 0 && !holds_cyglog(fd)))
        return error_new("the program's log was not written: %s exists and is not a cyglog", path);
    bool replaces = fd >= 0 && lseek(fd, 0, SEEK_END) > 0;
    if (replaces)
        file->draft = file_start_draft(path);
    return fd < 0 || (replaces && file->draft < 0) ? error_errno("cannot write %s", path) : NULL;
}

static struct error *replace_earlier_log(const struct log_file *file)
{
    struct stat status;
    AUTO_CLOSE int old = open(file->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (old < 0 || fstat(old, &status) != 0 ||
        file_commit_draft(file->draft, old, file->path, status.st_mode & ACCESSPERMS) != 0)
        return error_errno("cannot write %s", file->path);
    return NULL;
}

static void fail(struct writer *writer, uint32_t log, struct error *error)
{
    free(TAKE(writer->files[log].path));
    error_keep_first(&writer->failure, error);
}

static void choose_files(struct writer *writer, const struct text_logs *logs,
                         const struct profile *profile, const char *prefix)
{
    struct log_file *by_path = NULL, *later;
    for (size_t i = logs->count; i--;) {
        const struct text_log *log = &logs->items[i];
        if (log->process >= profile->processes.count ||
            (log->inherited && !profile->processes.items[log->process].calls))
            continue;
        AUTO_FREE char *path = path_of(log, prefix);
        HASH_FIND_STR(by_path, path, later);
        if (later)
            continue;
        struct log_file *file = &writer->files[i + 1];
        file->path = TAKE(path);
        HASH_ADD_STR(by_path, path, file);
    }
    HASH_CLEAR(hh, by_path);
    for (uint32_t log = 1; log < writer->count; log++) {
        struct log_file *file = &writer->files[log];
        file->draft = -1;
        struct error *error = file->path ? prepare_log(file) : NULL;
        if (error)
            fail(writer, log, error);
    }
}

static void end_section(struct writer *writer)
{
    if (!writer->is_open)
        return;
    writer->is_open = false;
    while (writer->stack.count) {
        size_t depth = --writer->stack.count;
        struct call_event open = {
            .arc = writer->stack.items[depth], .depth = (uint32_t)depth, .step = STEP_SUSPEND};
        cyglog_put(writer->cyglog, &open, 1);
    }
    cyglog_end_section(writer->cyglog);
    if (!output_stream_close(&writer->stream)) {
        const char *path = writer->files[writer->log].path;
        struct error *error = error_errno("cannot write %s", path);
        if (writer->files[writer->log].draft < 0)
            (void)unlink(path); /* It would pass for a whole one. */
        fail(writer, writer->log, error);
    }
}

static void switch_to(struct writer *writer, uint32_t log)
{
    if (log == writer->log)
        return;
    end_section(writer);
    writer->log = log;
    const char *path = log < writer->count ? writer->files[log].path : NULL;
    if (!path)
        return;
    int draft = writer->files[log].draft;
    int fd = draft < 0 ? open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC)
                       : fcntl(draft, F_DUPFD_CLOEXEC, 0);
    if (fd < 0) {
        fail(writer, log, error_errno("cannot write %s", path));
        return;
    }
    output_stream_open(&writer->stream, fd);
    writer->is_open = true;
    cyglog_begin_section(writer->cyglog, writer->stream.file);
}

static void put_events(struct writer *writer, const struct call_event *events, size_t count)
{
    const struct call_event *last = &events[count - 1];
    array_reserve(&writer->stack, events[0].depth + count);
    for (const struct call_event *event = events; event <= last; event++)
        writer->stack.items[event->depth] = event->arc;
    writer->stack.count = last->depth + (size_t)event_enters(last);
    cyglog_put(writer->cyglog, events, count);
}

static void put_threads(struct writer *writer, const struct profile *profile)
{
    struct event_reader *reader = events_open(profile, NULL);
    uint32_t process = NO_INDEX;
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        if (profile->threads.items[thread].process != process) {
            process = profile->threads.items[thread].process;
            cyglog_close(writer->cyglog);
            writer->cyglog = cyglog_open(profile, process);
        }
        events_start(reader, thread);
        const struct call_event *events;
        for (size_t count; (count = events_read(reader, &events));) {
            switch_to(writer, events_log(reader));
            if (writer->is_open)
                put_events(writer, events, count);
        }
        switch_to(writer, 0);
    }
    cyglog_close(writer->cyglog);
    struct error *error = events_close(reader);
    if (error)
        fail(writer, 0, error);
}

static void commit_drafts(struct writer *writer)
{
    for (uint32_t log = 1; log < writer->count; log++) {
        const struct log_file *file = &writer->files[log];
        struct error *error = file->path && file->draft >= 0 ? replace_earlier_log(file) : NULL;
        if (error)
            fail(writer, log, error);
        cleanup_close(&file->draft);
    }
}

struct error *text_logs_write(const struct text_logs *logs, const struct profile *profile,
                              const char *prefix, char **written)
{
    struct writer writer = {.count = logs->count + 1};
    writer.files = memory_alloc(writer.count, sizeof *writer.files);
    choose_files(&writer, logs, profile, prefix);
    if (logs->count)
        put_threads(&writer, profile);
    commit_drafts(&writer);

    AUTO_FREE char *first = NULL;
    size_t count = 0;
    for (size_t log = 1; log < writer.count; log++) {
        char *path = writer.files[log].path;
        if (path && !count++)
            first = path;
        else
            free(path);
    }
    *written = count > 1 ? memory_format("%zu logs, the first in %s", count, first) : TAKE(first);
    free(writer.files);
    array_free(&writer.stack);
    return writer.failure;
}

void text_logs_free(struct text_logs *logs)
{
    array_each(log, logs)
        free(log->pattern);
    array_free(logs);
}
