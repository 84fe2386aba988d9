#include "launcher/target/space.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/memory.h"

struct space *space_open(tid_t tid)
{
    struct space *space = NEW(struct space);
    space->users = 1;
    space->memory = space_memory_open(tid);
    return space;
}

static bool write_to(void *space, target_addr address, const void *bytes, size_t size)
{
    return space_write(space, address, bytes, size);
}

void space_set_directory(struct space *space, target_addr address)
{
    ring_directory_close(space->directory);
    space->directory = ring_directory_open(address, write_to, space);
}

struct space *space_copy(const struct space *parent, tid_t tid)
{
    struct space *space = space_open(tid);
    space->vdso = parent->vdso;
    array_copy(&space->rseq_tables, &parent->rseq_tables);
    space->contexts = contexts_copy(&parent->contexts);
    space_set_directory(space, ring_directory_address(parent->directory));
    return space;
}

void space_release(struct space *space)
{
    if (--space->users)
        return;
    ring_directory_close(space->directory);
    space_memory_close(space->memory);
    maps_free(&space->maps);
    array_free(&space->rseq_tables);
    contexts_free(&space->contexts);
    free(space);
}

bool space_read_maps(struct space *space, tid_t tid)
{
    return space_read_maps_up_to(space, tid, UINT64_MAX, &(target_addr){0});
}

bool space_read_maps_up_to(struct space *space, tid_t tid, target_addr last, target_addr *kept_from)
{
    if (!maps_read_up_to(&space->maps, tid, last, kept_from))
        return false;
    space->vdso = (struct address_range){0};
    array_each(map, &space->maps)
        if (map->executable && !map->inode && strcmp(map->path, "[vdso]") == 0)
            space->vdso = (struct address_range){map->start, map->end};
    return true;
}

size_t space_read_some(const struct space *space, target_addr address, void *out, size_t size)
{
    return space_memory_read(space->memory, address, out, size);
}

bool space_read(const struct space *space, target_addr address, void *out, size_t size)
{
    return space_read_some(space, address, out, size) == size;
}

bool space_reader(void *space, target_addr address, void *out, size_t size)
{
    return space_read(space, address, out, size);
}

bool space_lets_program_read(const struct space *space, tid_t tid, target_addr address)
{
    uint8_t byte;
    struct iovec local = {&byte, 1};
    struct iovec remote = {(void *)address, 1}; // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == 1 ||
           (errno != EFAULT && space_read(space, address, &byte, 1));
}

bool space_write(const struct space *space, target_addr address, const void *bytes, size_t size)
{
    return space_memory_write(space->memory, address, bytes, size);
}
