#include "report/output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "report/output/file.h"
#include "report/recording/reader.h"

static bool is_recording(const char *path)
{
    struct recording_reader reader = {0};
    struct error *error = recording_open(&reader, path);
    bool opened = !error;
    recording_reader_free(&reader);
    error_free(error);
    return opened;
}

/* Turns `*fd` from the old file to a draft of the new one. */
static struct error *start_draft(struct destination *destination, int *fd)
{
    destination->old = *fd;
    destination->draft = file_start_draft(destination->path);
    *fd = destination->draft < 0 ? -1 : fcntl(destination->draft, F_DUPFD_CLOEXEC, 0);
    return *fd < 0 ? error_errno("cannot write %s", destination->path) : NULL;
}

static struct error *open_file(const struct report_options *options, bool has_values,
                               struct destination *destination, int *fd)
{
    const char *path = destination->path;
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (exists && S_ISREG(status.st_mode) && is_recording(path))
        return error_new("%s is a recording, and will not be overwritten", path);
    /* /dev/stdout and a shell's /dev/fd/N are symlinks, but nobody can have planted them. */
    bool own = !strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/stderr") ||
               !strncmp(path, "/dev/fd/", strlen("/dev/fd/")) ||
               !strncmp(path, "/proc/self/fd/", strlen("/proc/self/fd/"));
    if (exists && S_ISLNK(status.st_mode) && !own)
        return error_new("%s is a symbolic link; name the file itself", path);
    destination->regular = !exists || S_ISREG(status.st_mode);
    *fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (own ? O_APPEND : O_NOFOLLOW),
               has_values || report_options_shows_arguments(options) ? PRIVATE_FILE : SHARED_FILE);
    if (*fd < 0)
        return error_errno("cannot write %s", path);
    if (!exists || !destination->regular)
        return NULL;
    /* An earlier export without arguments may have left the file open to others. */
    destination->mode =
        status.st_mode & (has_values || options->command_lines ? S_IRWXU : ACCESSPERMS);
    return start_draft(destination, fd);
}

/* As git does: $PAGER through the shell, or less, told to pass colours and to quit if the text
 * fits on one screen. If none starts, the text goes to the terminal. */
static void start_pager(struct destination *destination, int *fd)
{
    char *pager = getenv("PAGER");
    char *shell[] = {"/bin/sh", "-c", pager, NULL}, *less[] = {"less", NULL};
    char **argv = pager ? shell : less;
    int ends[2];
    if ((pager && (!*pager || !strcmp(pager, "cat"))) || pipe2(ends, O_CLOEXEC) != 0)
        return;
    (void)setenv("LESS", "FRX", false);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    pid_t child;
    int failure = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    (void)close(ends[0]);
    if (failure) {
        (void)close(ends[1]);
        return;
    }
    *fd = ends[1];
    destination->pager = child;
    /* Ctrl-C is the pager's. Ending before it would leave it and the shell on one terminal. */
    (void)signal(SIGINT, SIG_IGN);
}

struct error *destination_open(const struct report_options *options, bool has_values,
                               struct destination *destination)
{
    const char *path = options->output;
    const struct format *format = options->format;
    *destination = (struct destination){.path = path, .old = -1, .draft = -1};
    int fd = STDOUT_FILENO;
    if (path)
        TRY(open_file(options, has_values, destination, &fd));
    bool on_terminal = isatty(fd);
    destination->allows_progress =
        !on_terminal && lseek(fd, 0, SEEK_CUR) >= 0 && isatty(STDERR_FILENO);
    if (format->kind == FORMAT_BINARY && on_terminal)
        return error_new("the %s format is binary; write it to a file with -o FILE", format->name);
    if (!destination->regular)
        destination->style = style_for(fd);
    if (format->kind == FORMAT_READABLE && !options->no_pager && !path && on_terminal)
        start_pager(destination, &fd);
    output_stream_open(&destination->stream, fd);
    /* Both then show as failed writes. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    return NULL;
}

struct error *destination_close(struct destination *destination, struct error *error)
{
    bool replaces = destination->old >= 0, failed = !output_stream_close(&destination->stream);
    if (replaces && !failed && !error)
        failed = file_commit_draft(destination->draft, destination->old, destination->path,
                                   destination->mode) != 0;
    if (failed && errno != EPIPE && !error)
        error = error_errno("cannot write %s",
                            destination->path ? destination->path : "to standard output");
    if (error && destination->regular && !replaces && (failed || !destination->stream.written))
        (void)unlink(destination->path);
    cleanup_close(&destination->draft);
    cleanup_close(&destination->old);
    if (destination->pager)
        (void)waitpid(destination->pager, NULL, 0);
    return error;
}
