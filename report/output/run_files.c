#include "report/output/run_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "report/formats/cyglog.h"
#include "report/output/file.h"
#include "report/output/stream.h"
#include "report/sections/summary.h"

#define REPORT_FUNCTIONS 100
#define REPORT_NEIGHBOURS 12
#define MAX_NAME_TRIES 1000000
#define NO_FILE ((struct output_file){.fd = -1})

enum output {
    OUTPUT_RECORDING,
    OUTPUT_REPORT,
    OUTPUT_CYGLOG,
    OUTPUT_COUNT
};

struct output_file {
    char *path; /* NULL unless this run created it. */
    int fd;     /* Or -1. */
};

/* The three names share an id: the pid, or PID.N if a file has one of them already. */
struct run_files {
    char *prefix;      /* The folder and a slash, or nothing for the current folder. */
    char *real_folder; /* Its absolute path, or NULL. */
    pid_t pid;
    unsigned id_suffix; /* The N of the id, or 0 for none. */
    struct output_file files[OUTPUT_COUNT];
    struct text_logs text_logs;
    bool omits_cyglog, finished;
};

static char *prefix_of(const char *folder)
{
    if (!strcmp(folder, "."))
        return memory_string("");
    return memory_format("%s%s%s", *folder == '-' ? "./" : "", folder,
                         folder[strlen(folder) - 1] == '/' ? "" : "/");
}

static struct error *create_folder(const char *prefix)
{
    if (!*prefix || access(prefix, F_OK) == 0)
        return NULL;
    AUTO_FREE char *path = memory_string(prefix);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return error_errno("cannot create the output folder %.*s", (int)strlen(prefix) - 1,
                               prefix);
        *slash = '/';
    }
    return NULL;
}

struct error *run_files_open(const char *folder, struct run_files **out)
{
    if (!*folder)
        return error_new("the name of the output folder is empty");
    AUTO_FREE char *prefix = prefix_of(folder);
    TRY(create_folder(prefix));
    /* Only making a file tells: root passes access() in /proc, and servers have their own rules. */
    AUTO_FREE char *trial = memory_format("%s.cyglaunch-XXXXXX", prefix);
    AUTO_CLOSE int fd = mkostemp(trial, O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot write in the output folder %s (choose another with -o)", folder);
    (void)unlink(trial);

    *out = NEW(struct run_files);
    **out = (struct run_files){.prefix = TAKE(prefix),
                               .real_folder = realpath(folder, NULL),
                               .files = {NO_FILE, NO_FILE, NO_FILE}};
    return NULL;
}

static void release(struct output_file *file)
{
    cleanup_close(&file->fd);
    free(file->path);
    *file = NO_FILE;
}

/* Only if this run created it. */
static void remove_file(struct output_file *file)
{
    if (file->path)
        (void)unlink(file->path);
    release(file);
}

/* Files `first` to `last` of one id, all or none. O_EXCL refuses a symlink too, and is atomic
 * between hosts on NFS. */
static struct error *create_files(struct run_files *run, enum output first, enum output last)
{
    static const char *const names[OUTPUT_COUNT][2] = {
        {"cygdata", ""}, {"cygreport", ".txt"}, {"cyglog", ""}};
    AUTO_FREE char *id = run->id_suffix ? memory_format("%d.%u", run->pid, run->id_suffix)
                                        : memory_format("%d", run->pid);
    for (size_t i = first; i <= last && i < OUTPUT_COUNT; i++) {
        AUTO_FREE char *path =
            memory_format("%s%s.%s%s", run->prefix, names[i][0], id, names[i][1]);
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
        if (fd < 0) {
            struct error *error = error_errno("cannot create %s", path);
            while (i-- > first)
                remove_file(&run->files[i]);
            return error;
        }
        run->files[i] = (struct output_file){TAKE(path), fd};
    }
    return NULL;
}

/* Finds an id whose three names are free, and keeps the files up to `last`. */
static struct error *claim_free_id(struct run_files *run, enum output last)
{
    TRY(create_folder(run->prefix));
    struct error *error;
    for (run->id_suffix = 0; (error = create_files(run, OUTPUT_RECORDING, OUTPUT_CYGLOG));
         run->id_suffix++) {
        if (error->errnum != EEXIST || run->id_suffix == MAX_NAME_TRIES)
            return error;
        error_free(error);
    }
    for (size_t i = last + 1; i < OUTPUT_COUNT; i++)
        remove_file(&run->files[i]);
    return NULL;
}

static bool is_at_its_path(const struct output_file *file)
{
    struct stat named, held;
    return lstat(file->path, &named) == 0 && fstat(file->fd, &held) == 0 &&
           named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

static struct error *move_to_free_id(struct run_files *run, enum output last)
{
    CLEANUP(release) struct output_file old = run->files[OUTPUT_RECORDING];
    bool has_name = is_at_its_path(&old);
    run->files[OUTPUT_RECORDING] = NO_FILE;
    struct error *error = claim_free_id(run, last);
    /* The current folder may be what was removed, and then no relative path leads anywhere. */
    if (error && !has_name && run->real_folder) {
        error_free(error);
        free(run->prefix);
        run->prefix = prefix_of(run->real_folder);
        error = claim_free_id(run, last);
    }
    if (error)
        return error_prefix(error, has_name ? "the recording is in %s" : "%s was removed",
                            old.path);

    struct output_file *new = &run->files[OUTPUT_RECORDING];
    /* A file that has lost its last name cannot be linked again. */
    if (has_name ? rename(old.path, new->path) == 0 : file_copy(old.fd, new->fd))
        return NULL;
    error = error_errno("cannot move the recording from %s to %s", old.path, new->path);
    if (has_name)
        remove_file(new); /* Otherwise the part that was copied is all there is. */
    return error;
}

/* Leaves the finished recording at its path and closed, and the text files up to `last` empty and
 * open, all under one id. */
static struct error *settle_names(struct run_files *run, enum output last)
{
    struct output_file *recording = &run->files[OUTPUT_RECORDING];
    bool in_place = is_at_its_path(recording);
    struct error *error = in_place ? create_files(run, OUTPUT_REPORT, last) : NULL;
    if (!in_place || (error && error->errnum == EEXIST)) {
        error_free(error);
        error = move_to_free_id(run, last);
    } else {
        error = error_prefix(error, "the recording is in %s", recording->path);
    }
    cleanup_close(&recording->fd);
    recording->fd = -1;
    return error;
}

struct text_logs *run_files_text_logs(struct run_files *run)
{
    return &run->text_logs;
}

void run_files_omit_cyglog(struct run_files *run)
{
    run->omits_cyglog = true;
}

struct error *run_files_start(struct run_files *run, pid_t pid, struct recording_writer **writer)
{
    run->pid = pid;
    TRY(claim_free_id(run, OUTPUT_RECORDING));
    const struct output_file *recording = &run->files[OUTPUT_RECORDING];
    int fd = fcntl(recording->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_errno("cannot write %s", recording->path);
    *writer = recording_create(fd, recording->path);
    return NULL;
}

/* Short enough to read. With few functions it is the whole text report. */
static struct error *write_report(const struct profile *profile, const char *recording, FILE *out)
{
    size_t functions = 0;
    array_each(function, &profile->functions)
        functions += function->seen || function->reason;
    if (functions <= REPORT_FUNCTIONS)
        return format_text(profile, &(struct view){0}, out);
    struct view view = {.top = REPORT_FUNCTIONS, .most_neighbours = REPORT_NEIGHBOURS};
    TRY(format_text(profile, &view, out));
    style_title(&view.style, "The rest", out);
    style_paragraph(&view.style, out,
                    "This report has the first %d functions. For all of them, with whole names:",
                    REPORT_FUNCTIONS);
    style_command("cygreport --full-names", basename(recording), out);
    return NULL;
}

/* A file that could not be finished is removed: it would pass for a whole one. */
static struct error *write_output(struct run_files *run, enum output which,
                                  const struct profile *profile, bool *cyglog_cut)
{
    struct output_file *file = &run->files[which];
    struct output_stream stream;
    output_stream_open(&stream, file->fd);
    file->fd = -1;
    struct error *error =
        which == OUTPUT_REPORT
            ? write_report(profile, run->files[OUTPUT_RECORDING].path, stream.file)
            : cyglog_write(profile, CYGLOG_CUT_CALLS, NULL, stream.file, cyglog_cut);
    if (!output_stream_close(&stream) && !error)
        error = error_errno("cannot write %s", file->path);
    if (error)
        remove_file(file);
    return error;
}

struct error *run_files_finish(struct run_files *run, FILE *summary)
{
    run->finished = true;
    bool automatic_log = !run->text_logs.wanted && !run->omits_cyglog;
    enum output last = automatic_log ? OUTPUT_CYGLOG : OUTPUT_REPORT;
    struct error *error = settle_names(run, last);
    struct summary_files files = {.recording = run->files[OUTPUT_RECORDING].path,
                                  .report = run->files[OUTPUT_REPORT].path,
                                  .cyglog = run->files[OUTPUT_CYGLOG].path,
                                  .cyglog_omitted = run->omits_cyglog};
    struct profile *profile = NULL;
    if (!error)
        error = profile_load(&files.recording, 1, &(struct profile_filter){0}, &profile);
    for (enum output which = OUTPUT_REPORT; which <= last; which++) {
        if (error)
            remove_file(&run->files[which]);
        else
            error = write_output(run, which, profile, &files.cyglog_cut);
    }
    AUTO_FREE char *text_logs = NULL;
    if (!error && run->text_logs.wanted) {
        error = text_logs_write(&run->text_logs, profile, run->prefix, &text_logs);
        files.cyglog = text_logs;
    }
    if (error && profile)
        error = error_prefix(error, "the recording is in %s", files.recording);
    if (!error && summary)
        summary_print(profile, &files, summary);
    profile_free(profile);
    return error;
}

void run_files_close(struct run_files *run)
{
    if (!run)
        return;
    if (!run->finished)
        remove_file(&run->files[OUTPUT_RECORDING]);
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        release(&run->files[i]);
    free(run->prefix);
    free(run->real_folder);
    text_logs_free(&run->text_logs);
    free(run);
}
