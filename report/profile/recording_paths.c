#include "report/profile/recording_paths.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/types.h"

#define RECORDING_PREFIX "cygdata."

/* Only names that cyglaunch gives count: cygdata.1.html is an export. */
static int has_recording_name(const struct dirent *entry)
{
    if (strncmp(entry->d_name, RECORDING_PREFIX, strlen(RECORDING_PREFIX)) != 0)
        return false;
    const char *id = entry->d_name + strlen(RECORDING_PREFIX);
    return !id[strspn(id, "0123456789.")];
}

/* In a shared folder, another user can leave a recording, or a link to one of ours. */
static bool is_own_file(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && status.st_uid == geteuid() && stat(path, &status) == 0 &&
           status.st_uid == geteuid() && S_ISREG(status.st_mode);
}

/* `prefix` is the folder and a slash, or empty for the current folder. */
static struct error *add_folder(recording_paths *paths, const char *prefix)
{
    const char *folder = *prefix ? prefix : ".";
    struct dirent **entries;
    int count = scandir(folder, &entries, has_recording_name, versionsort);
    if (count < 0)
        return error_errno("cannot read the folder %s", folder);
    size_t before = paths->count;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = memory_format("%s%s", prefix, entries[i]->d_name);
        if (is_own_file(path))
            array_push(paths, TAKE(path));
        free(entries[i]);
    }
    free((void *)entries);
    if (paths->count == before)
        return error_new("no cygdata.PID in %s is yours; name one, or run cyglaunch PROGRAM first",
                         *prefix ? prefix : "this folder");
    return NULL;
}

struct error *recording_paths_add(recording_paths *paths, const char *name)
{
    struct stat status;
    if (stat(name, &status) != 0 || !S_ISDIR(status.st_mode)) {
        array_push(paths, memory_string(name));
        return NULL;
    }
    AUTO_FREE char *prefix = memory_format("%s%s", name, name[strlen(name) - 1] == '/' ? "" : "/");
    return add_folder(paths, prefix);
}

struct error *recording_paths_add_newest(recording_paths *paths)
{
    CLEANUP(recording_paths_free) recording_paths all = {0};
    TRY(add_folder(&all, ""));
    char **newest = all.items;
    uint64_t newest_ns = 0;
    array_each(path, &all) {
        struct stat status;
        if (stat(*path, &status) == 0 && clock_ns_of(status.st_mtim) >= newest_ns) {
            newest = path;
            newest_ns = clock_ns_of(status.st_mtim);
        }
    }
    array_push(paths, TAKE(*newest));
    return NULL;
}

void recording_paths_free(recording_paths *paths)
{
    array_each(path, paths)
        free(*path);
    array_free(paths);
}
