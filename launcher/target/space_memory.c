#include "launcher/target/space_memory.h"

#include <errno.h>
#include <fcntl.h>

#include "base/memory.h"
#include "launcher/target/procfs.h"
#include "launcher/target/thread.h"

struct space_memory {
    int fd; /* -1 if none is kept. */
    tid_t first_tid;
    bool is_readable;
    ARRAY(const struct thread *) threads;
};

static void keep_or_close(struct space_memory *memory, int fd)
{
    if (memory->fd >= 0 || procfs_may_keep(fd, DESCRIPTOR_NEEDED)) {
        cleanup_close(&memory->fd);
        memory->fd = fd;
    } else {
        cleanup_close(&fd);
    }
}

struct space_memory *space_memory_open(tid_t tid)
{
    struct space_memory *memory = NEW(struct space_memory);
    int fd = procfs_open(tid, "mem", O_RDWR);
    *memory = (struct space_memory){.fd = -1, .first_tid = tid, .is_readable = fd >= 0};
    keep_or_close(memory, fd);
    return memory;
}

void space_memory_close(struct space_memory *memory)
{
    cleanup_close(&memory->fd);
    array_free(&memory->threads);
    free(memory);
}

void space_memory_add_thread(struct space_memory *memory, const struct thread *thread)
{
    array_push(&memory->threads, thread);
    memory->first_tid = 0;
}

void space_memory_remove_thread(struct space_memory *memory, const struct thread *thread)
{
    for (size_t i = memory->threads.count; i--;)
        if (memory->threads.items[i] == thread) {
            memory->threads.items[i] = memory->threads.items[--memory->threads.count];
            return;
        }
}

bool space_memory_is_readable(const struct space_memory *memory)
{
    return memory->is_readable;
}

bool space_memory_is_kept_open(const struct space_memory *memory)
{
    return memory->fd >= 0;
}

/* A thread that runs may be in an exec, and its file would then be another program's memory. */
static tid_t find_stopped_thread(const struct space_memory *memory)
{
    array_each(thread, &memory->threads)
        if (thread_is_stopped(*thread))
            return (*thread)->tid;
    return 0;
}

static int open_for_reading(const struct space_memory *memory)
{
    tid_t any = memory->threads.count ? memory->threads.items[0]->tid : memory->first_tid;
    return procfs_open(find_stopped_thread(memory) ?: any, "mem", O_RDONLY);
}

size_t space_memory_read(const struct space_memory *memory, target_addr address, void *out,
                         size_t size)
{
    AUTO_CLOSE int opened = memory->fd < 0 && memory->is_readable ? open_for_reading(memory) : -1;
    ssize_t length = pread(opened < 0 ? memory->fd : opened, out, size, (off_t)address);
    return length < 0 ? 0 : (size_t)length;
}

bool space_memory_try_write(const struct space_memory *memory, target_addr address,
                            const void *bytes, size_t size)
{
    return memory->fd >= 0 && pwrite(memory->fd, bytes, size, (off_t)address) == (ssize_t)size;
}

bool space_memory_write(struct space_memory *memory, target_addr address, const void *bytes,
                        size_t size)
{
    if (space_memory_try_write(memory, address, bytes, size))
        return true;
    tid_t tid = find_stopped_thread(memory);
    int fd = tid ? procfs_open(tid, "mem", O_RDWR) : -1;
    if (fd < 0)
        return false;
    bool written = pwrite(fd, bytes, size, (off_t)address) == (ssize_t)size;
    int errnum = errno;
    keep_or_close(memory, fd);
    errno = errnum;
    return written;
}
