#include "launcher/stacks/jit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/sort.h"
#include "launcher/target/activity.h"
#include "launcher/target/procfs.h"
#include "symbols/perf_map.h"

/* A code cache is mapped in pieces. Those this close together are shown as one range. */
#define MAX_GAP (UINT64_C(32) << 20)

/* File times and start times are both coarse. */
#define CLOCK_SLACK_NS (50 * NS_PER_MS)

struct code_range {
    target_addr start, end;
    uint32_t record;
};

struct named_function {
    const struct perf_map_entry *entry;
    uint32_t record;
    UT_hash_handle hh;
};

struct jit {
    bool shares_folder; /* Its /tmp is the launcher's. */
    /* A /tmp of the process's own, kept open so that it can be read after the exit. Or -1. */
    int folder_fd;
    uint64_t pid_inside, owner, started_unix_ns;
    ARRAY(target_addr) addresses;
    ARRAY(struct code_range) ranges;
    bool map_read;
    struct perf_map *map;
    struct named_function *functions;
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

struct jit *jit_open(const struct thread *thread)
{
    pid_t pid = thread->process->pid;
    AUTO_FREE char *status = procfs_read(pid, "status", NULL);
    struct jit *jit = NEW(struct jit);
    jit->folder_fd = procfs_open(thread->tid, "root/tmp", O_PATH | O_DIRECTORY);
    jit->shares_folder = is_own_tmp(jit->folder_fd);
    if (jit->shares_folder || !procfs_may_keep(jit->folder_fd, DESCRIPTOR_NEEDED)) {
        cleanup_close(&jit->folder_fd);
        jit->folder_fd = -1;
    }
    jit->pid_inside = (uint64_t)procfs_inner_id(status, pid);
    jit->owner = procfs_field(status, "Uid", 10, 0);
    jit->started_unix_ns = start_time(pid);
    return jit;
}

static void forget_map(struct jit *jit)
{
    HASH_RELEASE(jit->functions, free);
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
static FILE *open_map(const struct jit *jit)
{
    AUTO_FREE char *name =
        memory_format("%sperf-%" PRIu64 ".map", jit->shares_folder ? "/tmp/" : "", jit->pid_inside);
    int fd = openat(jit->folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    bool genuine = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                   (status.st_uid == jit->owner || status.st_uid == 0) &&
                   clock_ns_of(status.st_mtim) + CLOCK_SLACK_NS >= jit->started_unix_ns;
    FILE *file = genuine ? fdopen(fd, "r") : NULL;
    if (!file)
        cleanup_close(&fd);
    return file;
}

static void read_map(struct jit *jit, struct recording_writer *writer)
{
    jit->map_read = true;
    merge_ranges(jit);
    AUTO_FCLOSE FILE *file = open_map(jit);
    if (file)
        jit->map = perf_map_read(file, jit->addresses.items, jit->addresses.count);
    else
        recording_add_note(writer, "Some samples are in generated code that has no names. To get "
                                   "them, run node with --perf-basic-prof, or java with "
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

void jit_name_frame(struct jit *jit, struct recording_writer *writer, struct frame_record *frame)
{
    if (!jit->map_read)
        read_map(jit, writer);
    frame->module = range_record(jit, writer, frame->address);
    const struct perf_map_entry *entry = jit->map ? perf_map_find(jit->map, frame->address) : NULL;
    if (!entry)
        return;
    struct named_function *function;
    HASH_FIND_PTR(jit->functions, &entry, function);
    if (!function) {
        function = NEW(struct named_function);
        function->entry = entry;
        function->record = recording_add_function(writer, &(struct function_record){
                                                              .module = frame->module,
                                                              .address = entry->start,
                                                              .size = entry->size,
                                                              .symbol = entry->name,
                                                          });
        HASH_ADD_PTR(jit->functions, entry, function);
    }
    frame->function = function->record;
}

void jit_free(struct jit *jit)
{
    forget_map(jit);
    cleanup_close(&jit->folder_fd);
    array_free(&jit->addresses);
    array_free(&jit->ranges);
    free(jit);
}
