#include "report/output/output_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "report/output/sink.h"

#define MAX_NAME_TRIES 1000000
#define NO_FILE ((struct output_file){.fd = -1})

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

struct error *output_files_open(struct output_files *set, const char *folder)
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

    *set = (struct output_files){.prefix = TAKE(prefix),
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

void output_file_remove(struct output_file *file)
{
    if (file->path)
        (void)unlink(file->path);
    release(file);
}

/* Files `first` to `last` of one id, all or none. O_EXCL refuses a symlink too, and is atomic
 * between hosts on NFS. */
static struct error *create_files(struct output_files *set, enum output first, enum output last)
{
    static const char *const names[OUTPUT_COUNT][2] = {
        {"cygdata", ""}, {"cygreport", ".txt"}, {"cyglog", ""}};
    AUTO_FREE char *id =
        set->taken ? memory_format("%d.%u", set->pid, set->taken) : memory_format("%d", set->pid);
    for (size_t i = first; i <= last && i < OUTPUT_COUNT; i++) {
        AUTO_FREE char *path =
            memory_format("%s%s.%s%s", set->prefix, names[i][0], id, names[i][1]);
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
        if (fd < 0) {
            struct error *error = error_errno("cannot create %s", path);
            while (i-- > first)
                output_file_remove(&set->files[i]);
            return error;
        }
        set->files[i] = (struct output_file){TAKE(path), fd};
    }
    return NULL;
}

/* Finds an id whose three names are free, and keeps the files up to `last`. */
static struct error *claim_free_id(struct output_files *set, enum output last)
{
    TRY(create_folder(set->prefix));
    struct error *error;
    for (set->taken = 0; (error = create_files(set, OUTPUT_RECORDING, OUTPUT_CYGLOG));
         set->taken++) {
        if (error->errnum != EEXIST || set->taken == MAX_NAME_TRIES)
            return error;
        error_free(error);
    }
    for (size_t i = last + 1; i < OUTPUT_COUNT; i++)
        output_file_remove(&set->files[i]);
    return NULL;
}

struct error *output_files_start(struct output_files *set, pid_t pid)
{
    set->pid = pid;
    return claim_free_id(set, OUTPUT_RECORDING);
}

static bool is_at_its_path(const struct output_file *file)
{
    struct stat named, held;
    return lstat(file->path, &named) == 0 && fstat(file->fd, &held) == 0 &&
           named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

static struct error *move_to_free_id(struct output_files *set, enum output last)
{
    CLEANUP(release) struct output_file old = set->files[OUTPUT_RECORDING];
    bool has_name = is_at_its_path(&old);
    set->files[OUTPUT_RECORDING] = NO_FILE;
    struct error *error = claim_free_id(set, last);
    /* The current folder may be what was removed, and then no relative path leads anywhere. */
    if (error && !has_name && set->real_folder) {
        error_free(error);
        free(set->prefix);
        set->prefix = prefix_of(set->real_folder);
        error = claim_free_id(set, last);
    }
    if (error)
        return error_prefix(error, has_name ? "the recording is in %s" : "%s was removed",
                            old.path);

    struct output_file *new = &set->files[OUTPUT_RECORDING];
    /* A file that has lost its last name cannot be linked again. */
    if (has_name ? rename(old.path, new->path) == 0 : sink_copy_file(old.fd, new->fd))
        return NULL;
    error = error_errno("cannot move the recording from %s to %s", old.path, new->path);
    if (has_name)
        output_file_remove(new); /* Otherwise the part that was copied is all there is. */
    return error;
}

struct error *output_files_settle(struct output_files *set, enum output last)
{
    struct output_file *recording = &set->files[OUTPUT_RECORDING];
    bool in_place = is_at_its_path(recording);
    struct error *error = in_place ? create_files(set, OUTPUT_REPORT, last) : NULL;
    if (!in_place || (error && error->errnum == EEXIST)) {
        error_free(error);
        error = move_to_free_id(set, last);
    } else {
        error = error_prefix(error, "the recording is in %s", recording->path);
    }
    cleanup_close(&recording->fd);
    recording->fd = -1;
    return error;
}

void output_files_free(struct output_files *set)
{
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        release(&set->files[i]);
    free(set->prefix);
    free(set->real_folder);
}
