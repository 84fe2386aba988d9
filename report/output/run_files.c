#include "report/output/run_files.h"

#include <fcntl.h>

#include "base/memory.h"
#include "report/formats/cyglog.h"
#include "report/output/output_files.h"
#include "report/output/sink.h"
#include "report/sections/summary.h"

#define CYGLOG_MAX_LINES 1000000

struct outputs {
    struct output_files set;
    struct text_logs text_logs;
    bool finished;
};

struct error *outputs_open(const char *folder, struct outputs **out)
{
    AUTO_FREE struct outputs *outputs = NEW(struct outputs);
    TRY(output_files_open(&outputs->set, folder));
    *out = TAKE(outputs);
    return NULL;
}

struct text_logs *outputs_text_logs(struct outputs *outputs)
{
    return &outputs->text_logs;
}

struct error *outputs_start(struct outputs *outputs, pid_t pid, struct recording_writer **writer)
{
    TRY(output_files_start(&outputs->set, pid));
    const struct output_file *recording = &outputs->set.files[OUTPUT_RECORDING];
    int fd = fcntl(recording->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_errno("cannot write %s", recording->path);
    *writer = recording_create(fd, recording->path);
    return NULL;
}

/* A file that could not be finished is removed: it would pass for a whole one. */
static struct error *write_output(struct outputs *outputs, enum output which,
                                  const struct profile *profile, bool *cyglog_cut)
{
    struct output_file *file = &outputs->set.files[which];
    struct sink sink;
    sink_open(&sink, file->fd);
    file->fd = -1;
    struct error *error =
        which == OUTPUT_REPORT
            ? format_text(profile, &(struct view){0}, sink.stream)
            : cyglog_write(profile, CYGLOG_MAX_LINES, NULL, sink.stream, cyglog_cut);
    if (!sink_close(&sink) && !error)
        error = error_errno("cannot write %s", file->path);
    if (error)
        output_file_remove(file);
    return error;
}

struct error *outputs_finish(struct outputs *outputs, FILE *summary)
{
    outputs->finished = true;
    struct output_files *set = &outputs->set;
    bool automatic_log = !outputs->text_logs.wanted;
    enum output last = automatic_log ? OUTPUT_CYGLOG : OUTPUT_REPORT;
    struct error *error = output_files_settle(set, last);
    struct summary_files files = {.recording = set->files[OUTPUT_RECORDING].path,
                                  .report = set->files[OUTPUT_REPORT].path,
                                  .cyglog = set->files[OUTPUT_CYGLOG].path};
    struct profile *profile = NULL;
    if (!error)
        error = profile_load(&files.recording, 1, &(struct profile_filter){0}, &profile);
    for (enum output which = OUTPUT_REPORT; which <= last; which++) {
        if (error)
            output_file_remove(&set->files[which]);
        else
            error = write_output(outputs, which, profile, &files.cyglog_cut);
    }
    AUTO_FREE char *text_logs = NULL;
    if (!error && !automatic_log) {
        error = text_logs_write(&outputs->text_logs, profile, set->prefix, &text_logs);
        files.cyglog = text_logs;
    }
    if (error && profile)
        error = error_prefix(error, "the recording is in %s", files.recording);
    if (!error && summary)
        summary_print(profile, &files, summary);
    profile_free(profile);
    return error;
}

void outputs_close(struct outputs *outputs)
{
    if (!outputs)
        return;
    if (!outputs->finished)
        output_file_remove(&outputs->set.files[OUTPUT_RECORDING]);
    output_files_free(&outputs->set);
    text_logs_free(&outputs->text_logs);
    free(outputs);
}
