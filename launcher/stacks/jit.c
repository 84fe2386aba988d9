#include "launcher/stacks/jit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/sort.h"
#include "launcher/stacks/code_versions.h"
#include "launcher/target/activity.h"
#include "launcher/target/mapped_file.h"
#include "launcher/target/procfs.h"
#include "symbols/perf_map.h"

/* A code cache is mapped in pieces. Those this close together are shown as one range. */
#define MAX_GAP (UINT64_C(32) << 20)

/* File times and start times are both coarse. */
#define CLOCK_SLACK_NS (50 * NS_PER_MS)

/* How often the maps of a process that has no jitdump yet are searched for one. */
#define SEARCH_PERIOD_NS (100 * NS_PER_MS)

struct code_range {
    target_addr start, end;
    uint32_t record;
};

struct named_function {
    uint64_t key; /* The address of a perf map's entry, or the offset of a jitdump's record. */
    uint32_t record;
    UT_hash_handle hh;
};

/* The process whose id is in the name of a perf map or a jitdump. */
struct author {
    uint64_t pid_inside, owner, started_unix_ns;
};

struct jit {
    bool shares_folder; /* Its /tmp is the launcher's. */
    /* A /tmp of the process's own, kept open so that it can be read after the exit. Or -1. */
    int folder_fd;
    ARRAY(struct author) authors; /* The process, then the ancestors that share its code. */
    ARRAY(target_addr) addresses;
    ARRAY(struct code_range) ranges;
    bool map_read;
    struct perf_map *map;
    struct named_function *map_functions, *dump_functions;
    struct code_versions *versions; /* NULL unless it has a jitdump. */
    uint64_t searched_ns;
    size_t searched_maps;
};

static uint64_t start_time(pid_t pid)
{
    struct activity activity = activity_of(pid, pid);
    struct run_state state = {0};
    activity_run_state(&activity, &state);
    activity_close(&activity);
    struct timespec real, boot;
    clock_gettime(CLOCK_REALTIME, &real);
    clock_gettime(CLOCK_BOOTTIME, &boot);
    return clock_ns_of(real) - clock_ns_of(boot) + state.started_ns;
}

static bool is_own_tmp(int folder_fd)
{
    struct stat folder, own;
    return fstat(folder_fd, &folder) == 0 && stat("/tmp", &own) == 0 &&
           folder.st_dev == own.st_dev && folder.st_ino == own.st_ino;
}

/* Returns its parent. */
static pid_t add_author(struct jit *jit, pid_t pid)
{
    AUTO_FREE char *status = procfs_read(pid, "status", NULL);
    array_push(&jit->authors, (struct author){(uint64_t)procfs_inner_id(status, pid),
                                              procfs_field(status, "Uid", 10, 0), start_time(pid)});
    return (pid_t)procfs_field(status, "PPid", 10, 0);
}

static bool has_mapping(pid_t pid, const struct map *shared)
{
    CLEANUP(maps_free) map_list maps = {0};
    const struct map *map =
        pid > 0 && maps_read(&maps, pid) ? maps_find(&maps, shared->start) : NULL;
    return map && map->shared && map->start == shared->start && map->offset == shared->offset &&
           map->inode == shared->inode && !strcmp(map->path, shared->path);
}

struct jit *jit_open(const struct thread *thread, const struct map *code)
{
    struct jit *jit = NEW(struct jit);
    jit->folder_fd = procfs_open(thread->tid, "root/tmp", O_PATH | O_DIRECTORY);
    jit->shares_folder = is_own_tmp(jit->folder_fd);
    if (jit->shares_folder || !procfs_may_keep(jit->folder_fd, DESCRIPTOR_NEEDED)) {
        cleanup_close(&jit->folder_fd);
        jit->folder_fd = -1;
    }
    /* The workers of php-fpm compile into memory that they share, and log to their master's file.
     * A private copy of the code would not do: the parent's names may be those of later code. */
    pid_t parent = add_author(jit, thread->process->pid);
    while (code && code->shared && has_mapping(parent, code))
        parent = add_author(jit, parent);
    return jit;
}

static void forget_map(struct jit *jit)
{
    HASH_RELEASE(jit->map_functions, free);
    HASH_RELEASE(jit->dump_functions, free);
    perf_map_free(TAKE(jit->map));
    jit->map_read = false;
}

void jit_note_address(struct jit *jit, const struct mapping *mapping, target_addr address)
{
    if (jit->map_read) {
        forget_map(jit);
        jit->addresses.count = jit->ranges.count = 0;
    }
    array_push(&jit->addresses, address);
    if (!jit->ranges.count || array_last(&jit->ranges)->start != mapping->start ||
        array_last(&jit->ranges)->end != mapping->end)
        array_push(&jit->ranges, (struct code_range){mapping->start, mapping->end, NO_INDEX});
}

static void merge_ranges(struct jit *jit)
{
    array_sort_by_key(&jit->ranges);
    struct code_range *last = jit->ranges.items;
    array_each(range, &jit->ranges)
        if (range->start > last->end + MAX_GAP)
            *++last = *range;
        else if (range->end > last->end)
            last->end = range->end;
    jit->ranges.count = (size_t)(last - jit->ranges.items) + 1;
}

/* Anyone can write to /tmp, and an earlier process may have had the same pid. */
static bool is_genuine(const struct author *author, int fd)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
           (status.st_uid == author->owner || status.st_uid == 0) &&
           clock_ns_of(status.st_mtim) + CLOCK_SLACK_NS >= author->started_unix_ns;
}

/* A JIT maps its jitdump, which may be in any folder, to show profilers where it is. */
static struct code_versions *open_dump(const struct author *author, const struct thread *thread,
                                       const map_list *maps)
{
    AUTO_FREE char *name = memory_format("/jit-%" PRIu64 ".dump", author->pid_inside);
    array_each(map, maps) {
        if (!map->inode || strcmp(strrchr(map->path, '/') ?: "", name) != 0)
            continue;
        struct mapped_file file = mapped_file_open(map, thread->tid);
        free(file.path);
        if (is_genuine(author, file.fd) && procfs_may_keep(file.fd, DESCRIPTOR_NEEDED))
            return code_versions_create(file.fd);
        cleanup_close(&file.fd);
    }
    return NULL;
}

static void find_dump(struct jit *jit, const struct thread *thread, const map_list *maps)
{
    uint64_t now_ns = clock_now_ns();
    if (maps->count == jit->searched_maps && now_ns - jit->searched_ns < SEARCH_PERIOD_NS)
        return;
    jit->searched_maps = maps->count;
    jit->searched_ns = now_ns;
    array_each(author, &jit->authors)
        jit->versions = jit->versions ?: open_dump(author, thread, maps);
}

void jit_begin_stack(struct jit *jit, const struct thread *thread, const struct space *space)
{
    if (!jit->versions)
        find_dump(jit, thread, &space->maps);
    if (jit->versions)
        code_versions_catch_up(jit->versions);
}

uint64_t jit_version_at(struct jit *jit, const struct space *space, target_addr address)
{
    return jit->versions ? code_versions_note(jit->versions, space, address) : NO_INDEX;
}

static FILE *open_map(const struct jit *jit, const struct author *author)
{
    AUTO_FREE char *name = memory_format("%sperf-%" PRIu64 ".map",
                                         jit->shares_folder ? "/tmp/" : "", author->pid_inside);
    int fd = openat(jit->folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    FILE *file = is_genuine(author, fd) ? fdopen(fd, "r") : NULL;
    if (!file)
        cleanup_close(&fd);
    return file;
}

static void read_map(struct jit *jit, struct recording_writer *writer)
{
    jit->map_read = true;
    merge_ranges(jit);
    AUTO_FCLOSE FILE *file = NULL;
    array_each(author, &jit->authors)
        file = file ?: open_map(jit, author);
    if (file)
        jit->map = perf_map_read(file, jit->addresses.items, jit->addresses.count);
    else if (!jit->versions)
        recording_add_note(writer, "Some samples are in generated code that has no names. To get "
                                   "them, run node with --perf-basic-prof, php with -d "
                                   "opcache.jit_debug=16, or java with "
                                   "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.");
}

static uint32_t range_record(struct jit *jit, struct recording_writer *writer, target_addr address)
{
    struct code_range *range =
        &jit->ranges.items[array_count_up_to(&jit->ranges, start, address) - 1];
    if (range->record == NO_INDEX)
        range->record = recording_add_module(writer, &(struct module_record){
                                                         .path = "[jit]",
                                                         .anonymous = true,
                                                         .code_start = range->start,
                                                         .code_end = range->end,
                                                     });
    return range->record;
}

static uint32_t function_record(struct named_function **known, uint64_t key,
                                struct recording_writer *writer, struct function_record *record)
{
    struct named_function *function;
    HASH_FIND(hh, *known, &key, sizeof key, function);
    if (!function) {
        function = NEW(struct named_function);
        function->key = key;
        function->record = recording_add_function(writer, record);
        HASH_ADD(hh, *known, key, sizeof key, function);
    }
    return function->record;
}

/* False if the jitdump knows of no code there, so that the perf map may be asked. */
static bool name_by_dump(struct jit *jit, struct recording_writer *writer, uint64_t version,
                         struct frame_record *frame)
{
    const struct jitdump_code *code = code_versions_find(jit->versions, version);
    AUTO_FREE char *name = code ? code_versions_name(jit->versions, code) : NULL;
    if (name)
        frame->function = function_record(&jit->dump_functions, code->offset, writer,
                                          &(struct function_record){
                                              .module = frame->module,
                                              .address = code->start,
                                              .size = code->size,
                                              .symbol = name,
                                          });
    return !code || code->offset;
}

void jit_name_frame(struct jit *jit, struct recording_writer *writer, uint64_t version,
                    struct frame_record *frame)
{
    if (!jit->map_read)
        read_map(jit, writer);
    frame->module = range_record(jit, writer, frame->address);
    frame->function = NO_INDEX;
    if (version != NO_INDEX && name_by_dump(jit, writer, version, frame))
        return;
    const struct perf_map_entry *entry = jit->map ? perf_map_find(jit->map, frame->address) : NULL;
    if (entry)
        frame->function = function_record(&jit->map_functions, (uintptr_t)entry, writer,
                                          &(struct function_record){
                                              .module = frame->module,
                                              .address = entry->start,
                                              .size = entry->size,
                                              .symbol = entry->name,
                                          });
}

void jit_free(struct jit *jit)
{
    forget_map(jit);
    code_versions_free(jit->versions);
    cleanup_close(&jit->folder_fd);
    array_free(&jit->authors);
    array_free(&jit->addresses);
    array_free(&jit->ranges);
    free(jit);
}
