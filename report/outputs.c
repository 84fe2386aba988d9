#include "report/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "report/formats/cyglog.h"
#include "report/sink.h"
#include "report/summary.h"

#define CYGLOG_MAX_LINES 1000000
#define MAX_NAME_TRIES 1000000
#define PRIVATE_FILE 0600

enum output {
    OUTPUT_RECORDING,
    OUTPUT_REPORT,
    OUTPUT_CYGLOG,
    OUTPUT_COUNT
};

struct outputs {
    char *prefix;              /* The folder and a slash, or nothing for the current folder. */
    char *paths[OUTPUT_COUNT]; /* Of the files that this run created. */
    int fds[OUTPUT_COUNT];
    pid_t pid;
    struct text_logs text_logs;
    bool finished;
};

static struct error *create_folder(const char *folder)
{
    AUTO_FREE char *path = memory_format("%s/", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return error_errno("cannot create the output folder %s", folder);
        *slash = '/';
    }
    return NULL;
}

struct error *outputs_open(const char *folder, struct outputs **out)
{
    if (!*folder)
        return error_new("the name of the output folder is empty");
    if (access(folder, F_OK) != 0)
        TRY(create_folder(folder));
    AUTO_FREE char *prefix = !strcmp(folder, ".")
                                 ? memory_string("")
                                 : memory_format("%s%s%s", *folder == '-' ? "./" : "", folder,
                                                 folder[strlen(folder) - 1] == '/' ? "" : "/");
    /* Only making a file tells: root passes access() in /proc, and servers have their own rules. */
    AUTO_FREE char *trial = memory_format("%s.cyglaunch-XXXXXX", prefix);
    AUTO_CLOSE int fd = mkostemp(trial, O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot write in the output folder %s (choose another with -o)", folder);
    (void)unlink(trial);

    *out = NEW(struct outputs);
    **out = (struct outputs){.prefix = TAKE(prefix), .fds = {-1, -1, -1}};
    return NULL;
}

static void release_files(struct outputs *outputs, bool remove)
{
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        if (outputs->fds[i] >= 0)
            (void)close(outputs->fds[i]);
        if (outputs->paths[i] && remove && (i != OUTPUT_CYGLOG || outputs->fds[i] >= 0))
            (void)unlink(outputs->paths[i]);
        free(TAKE(outputs->paths[i]));
        outputs->fds[i] = -1;
    }
}

/* All three or none. O_EXCL refuses a symlink too, and is atomic between hosts on NFS. */
static struct error *claim_names(struct outputs *outputs, const char *id)
{
    static const char *const names[OUTPUT_COUNT][2] = {
        {"cygdata", ""}, {"cygreport", ".txt"}, {"cyglog", ""}};
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        AUTO_FREE char *path =
            memory_format("%s%s.%s%s", outputs->prefix, names[i][0], id, names[i][1]);
        outputs->fds[i] = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
        if (outputs->fds[i] < 0) {
            struct error *error = error_errno("cannot create %s", path);
            release_files(outputs, true);
            return error;
        }
        outputs->paths[i] = TAKE(path);
    }
    return NULL;
}

static struct error *claim_free_names(struct outputs *outputs)
{
    pid_t pid = outputs->pid;
    for (unsigned taken = 0;; taken++) {
        AUTO_FREE char *id = taken ? memory_format("%d.%u", pid, taken) : memory_format("%d", pid);
        struct error *error = claim_names(outputs, id);
        if (!error || error->errnum != EEXIST || taken == MAX_NAME_TRIES)
            return error;
        error_free(error);
    }
}

/* The cyglog's name is left free during the run, since a program that links the original library
 * writes a log of that name itself. If it did, the three files move on to the next free names. */
static struct error *reclaim_cyglog(struct outputs *outputs)
{
    const char *path = outputs->paths[OUTPUT_CYGLOG];
    outputs->fds[OUTPUT_CYGLOG] = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
    if (outputs->fds[OUTPUT_CYGLOG] >= 0)
        return NULL;
    struct outputs moved = {.prefix = outputs->prefix, .fds = {-1, -1, -1}, .pid = outputs->pid};
    TRY(claim_free_names(&moved));
    if (rename(outputs->paths[OUTPUT_RECORDING], moved.paths[OUTPUT_RECORDING]) != 0) {
        struct error *error = error_errno("cannot create %s", moved.paths[OUTPUT_RECORDING]);
        release_files(&moved, true);
        return error;
    }
    (void)unlink(outputs->paths[OUTPUT_REPORT]);
    release_files(outputs, false);
    memcpy(outputs->paths, moved.paths, sizeof moved.paths);
    memcpy(outputs->fds, moved.fds, sizeof moved.fds);
    return NULL;
}

struct text_logs *outputs_text_logs(struct outputs *outputs)
{
    return &outputs->text_logs;
}

struct error *outputs_start(struct outputs *outputs, pid_t pid, struct recording_writer **writer)
{
    outputs->pid = pid;
    TRY(claim_free_names(outputs));
    (void)unlink(outputs->paths[OUTPUT_CYGLOG]);
    (void)close(outputs->fds[OUTPUT_CYGLOG]);
    outputs->fds[OUTPUT_CYGLOG] = -1;
    *writer = recording_create(outputs->fds[OUTPUT_RECORDING], outputs->paths[OUTPUT_RECORDING]);
    outputs->fds[OUTPUT_RECORDING] = -1;
    return NULL;
}

/* A file that could not be finished is removed: it would pass for a whole one. */
static struct error *write_output(struct outputs *outputs, enum output which,
                                  const struct profile *profile, bool *cyglog_cut)
{
    const char *path = outputs->paths[which];
    struct sink sink;
    sink_open(&sink, outputs->fds[which]);
    outputs->fds[which] = -1;
    struct error *error =
        which == OUTPUT_REPORT
            ? format_text(profile, &(struct view){0}, sink.stream)
            : cyglog_write(profile, CYGLOG_MAX_LINES, NULL, sink.stream, cyglog_cut);
    if (!sink_close(&sink) && !error)
        error = error_errno("cannot write %s", path);
    if (error)
        (void)unlink(path);
    return error;
}

struct error *outputs_finish(struct outputs *outputs, FILE *summary)
{
    outputs->finished = true;
    bool automatic_log = !outputs->text_logs.wanted;
    struct error *error = automatic_log ? reclaim_cyglog(outputs) : NULL;
    automatic_log &= !error;
    struct summary_files files = {.recording = outputs->paths[OUTPUT_RECORDING],
                                  .report = outputs->paths[OUTPUT_REPORT],
                                  .cyglog = outputs->paths[OUTPUT_CYGLOG]};
    struct profile *profile = NULL;
    if (!error)
        error = profile_load(&files.recording, 1, &(struct profile_filter){0}, &profile);
    enum output last = automatic_log ? OUTPUT_CYGLOG : OUTPUT_REPORT;
    for (enum output which = OUTPUT_REPORT; which <= last; which++) {
        if (error)
            (void)unlink(outputs->paths[which]);
        else
            error = write_output(outputs, which, profile, &files.cyglog_cut);
    }
    AUTO_FREE char *text_logs = NULL;
    if (!error && !automatic_log) {
        error = text_logs_write(&outputs->text_logs, profile, outputs->prefix, &text_logs);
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
    release_files(outputs, !outputs->finished);
    text_logs_free(&outputs->text_logs);
    free(outputs->prefix);
    free(outputs);
}
