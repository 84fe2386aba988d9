#include "launcher/modules/plan_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/sort.h"
#include "launcher/modules/plan_file.h"

#define MAX_TOTAL_SIZE (UINT64_C(1) << 30)

/* The recording and the program may need the disk more. */
#define MIN_FREE_SPACE (UINT64_C(1) << 30)

/* More than plan_file_size leaves out. */
#define SIZE_MARGIN (UINT64_C(64) << 10)

#define KEY_DIGITS 32
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static bool is_owned(int fd, mode_t forbidden)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & forbidden);
}

/* Under sudo, HOME may be another user's, and root must leave nothing there. */
static int open_inside(int parent, const char *name, int flags, bool creates)
{
    if (creates && is_owned(parent, 0))
        (void)mkdirat(parent, name, S_IRWXU);
    return openat(parent, name, FOLDER_FLAGS | flags);
}

/* The XDG Base Directory Specification has a relative path ignored. */
static int open_cache_home(bool creates)
{
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    AUTO_FREE char *path = cache && cache[0] == '/' ? memory_string(cache)
                           : home && home[0] == '/' ? memory_format("%s/.cache", home)
                                                    : NULL;
    int fd = path ? open(path, FOLDER_FLAGS) : -1;
    if (fd >= 0 || !path || !creates)
        return fd;
    for (char *end = path + strlen(path); end > path + 1 && end[-1] == '/';)
        *--end = '\0';
    char *name = strrchr(path, '/');
    *name++ = '\0';
    AUTO_CLOSE int parent = open(path[0] ? path : "/", FOLDER_FLAGS);
    return open_inside(parent, name, 0, true);
}

/* Returns -1 unless the folder is the user's alone. */
static int open_folder(bool creates)
{
    AUTO_CLOSE int parent = open_cache_home(creates);
    int folder = open_inside(parent, "cyglaunch", O_NOFOLLOW, creates);
    if (folder < 0 || is_owned(folder, S_IRWXG | S_IRWXO))
        return folder;
    close(folder);
    return -1;
}

static char *name_of(XXH128_hash_t key)
{
    return memory_format("%016" PRIx64 "%016" PRIx64 ".plan", key.high64, key.low64);
}

bool plan_cache_find(XXH128_hash_t key, const struct planner_input *input, struct module_plan *out)
{
    AUTO_CLOSE int folder = open_folder(false);
    AUTO_FREE char *name = name_of(key);
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    if (is_owned(fd, S_IRWXG | S_IRWXO) && plan_file_read(fd, key, input, out)) {
        (void)futimens(fd, NULL);
        return true;
    }
    (void)unlinkat(folder, name, 0);
    return false;
}

struct entry {
    uint64_t used_ns, size;
    char name[NAME_MAX + 1];
};

/* That includes what a launcher left behind when it was killed in the middle of writing. */
static bool is_plan_name(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, ".plan", strlen(".plan")) == 0;
}

static void shrink_to(int folder, uint64_t limit)
{
    int fd = openat(folder, ".", FOLDER_FLAGS);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        if (fd >= 0)
            close(fd);
        return;
    }
    AUTO_ARRAY ARRAY(struct entry) entries = {0};
    uint64_t total = 0;
    struct stat status;
    for (const struct dirent *file; (file = readdir(listing));)
        if (is_plan_name(file->d_name) &&
            fstatat(folder, file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            struct entry *entry = array_extend(&entries, 1);
            *entry = (struct entry){clock_ns_of(status.st_mtim), (uint64_t)status.st_size, ""};
            (void)snprintf(entry->name, sizeof entry->name, "%s", file->d_name);
            total += entry->size + SIZE_MARGIN;
        }
    closedir(listing);
    if (total <= limit)
        return;
    array_sort_by_key(&entries);
    array_each(entry, &entries)
        if (total > limit) {
            (void)unlinkat(folder, entry->name, 0);
            total -= entry->size + SIZE_MARGIN;
        }
}

/* A write beyond the limit on file size would raise a signal. */
static bool has_room(int folder, uint64_t size)
{
    struct rlimit limit;
    struct statvfs disk;
    return size <= MAX_TOTAL_SIZE && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           size <= limit.rlim_cur && fstatvfs(folder, &disk) == 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize >= size + MIN_FREE_SPACE;
}

void plan_cache_keep(XXH128_hash_t key, const struct planner_input *input,
                     const struct module_plan *plan)
{
    AUTO_CLOSE int folder = open_folder(true);
    uint64_t size = plan_file_size(input, plan) + SIZE_MARGIN;
    if (folder < 0 || !has_room(folder, size))
        return;
    shrink_to(folder, MAX_TOTAL_SIZE - size);

    /* Nothing is synced: a file that a crash has torn fails its checksum. */
    AUTO_FREE char *name = name_of(key);
    AUTO_FREE char *draft = memory_format("%s.%" PRIx64, name, clock_now_ns());
    AUTO_CLOSE int fd =
        openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0 &&
        !(plan_file_write(fd, key, input, plan) && renameat(folder, draft, folder, name) == 0))
        (void)unlinkat(folder, draft, 0);
}
