#include "launcher/control/standard_error.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "launcher/target/procfs.h"

/* Many programs close it just before they exit, and their summary must not be lost. So it must be
 * unused at two looks in a row. */
#define LOOK_EVERY_NS (500 * NS_PER_MS)

void standard_error_watch(struct standard_error *stream)
{
    stream->is_watched = fstat(STDERR_FILENO, &stream->file) == 0 &&
                         (S_ISFIFO(stream->file.st_mode) || S_ISSOCK(stream->file.st_mode));
    stream->next_look_ns = clock_now_ns() + LOOK_EVERY_NS;
}

/* The descriptors of an undumpable process cannot be seen. */
static bool may_be_stream(const struct standard_error *stream, tid_t tid, int fd)
{
    AUTO_FREE char *path = memory_format("/proc/%d/fd/%d", tid, fd);
    struct stat file;
    if (stat(path, &file) < 0)
        return errno == EACCES;
    return file.st_dev == stream->file.st_dev && file.st_ino == stream->file.st_ino;
}

static bool may_hold_stream(const struct standard_error *stream, tid_t tid)
{
    if (may_be_stream(stream, tid, STDERR_FILENO))
        return true;
    AUTO_ARRAY number_list fds = procfs_list(tid, "fd");
    array_each(fd, &fds)
        if (may_be_stream(stream, tid, *fd))
            return true;
    return false;
}

/* With no thread left to look at, the program runs untraced, and its summary is still to come. */
static bool is_unused(const struct standard_error *stream, const struct task *tasks)
{
    const struct process *seen = NULL;
    for (const struct task *task = tasks; task; task = task->hh.next) {
        const struct thread *thread = &task->thread;
        if (thread->state == THREAD_EXITING || thread->process == seen)
            continue;
        if (may_hold_stream(stream, thread->tid))
            return false;
        seen = thread->process;
    }
    return seen != NULL;
}

uint64_t standard_error_tick(struct standard_error *stream, const struct task *tasks,
                             uint64_t now_ns)
{
    if (stream->is_watched && !stream->path_fd && now_ns >= stream->next_look_ns) {
        bool unused = is_unused(stream, tasks);
        if (unused && stream->seemed_unused)
            standard_error_close(stream);
        stream->seemed_unused = unused;
        stream->next_look_ns = now_ns + LOOK_EVERY_NS;
    }
    return stream->is_watched && !stream->path_fd ? stream->next_look_ns : UINT64_MAX;
}

void standard_error_close(struct standard_error *stream)
{
    if (!stream->is_watched || stream->path_fd)
        return;
    AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int path = procfs_open(getpid(), "fd/2", O_PATH);
    stream->path_fd = fcntl(path, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(null, STDERR_FILENO);
}

void standard_error_reopen(struct standard_error *stream)
{
    if (stream->path_fd <= 0)
        return;
    AUTO_FREE char *name = memory_format("fd/%d", stream->path_fd);
    AUTO_CLOSE int reopened = procfs_open(getpid(), name, O_WRONLY | O_NONBLOCK);
    if (reopened >= 0 && fcntl(reopened, F_SETFL, 0) == 0)
        dup2(reopened, STDERR_FILENO);
    close(stream->path_fd);
    stream->path_fd = 0;
}
