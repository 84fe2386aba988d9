#include "launcher/probes/unreadable.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>

#include "launcher/target/procfs.h"

/* Generated code can be mapped from a file too. A library has its ELF header mapped below it. */
static bool is_library(const struct probed_space *space, const struct map *code)
{
    for (const struct map *map = code;
         map >= space->target->maps.items && map->inode == code->inode; map--) {
        char magic[SELFMAG];
        if (!map->offset)
            return space_read_some(space->target, map->start, magic, sizeof magic) ==
                       sizeof magic &&
                   !memcmp(magic, ELFMAG, sizeof magic);
    }
    return false;
}

void unreadable_mark_libraries(const struct probed_space *space, tid_t tid)
{
    const struct prober *prober = space->prober;
    AUTO_CLOSE int fd = space->code->is_stale ? procfs_open(tid, "maps", O_RDONLY) : -1;
    if (space->code->is_stale && fd < 0 && (errno == EACCES || errno == EPERM)) {
        recording_mark_incomplete(prober->writer,
                                  "A process made itself undumpable, so the libraries that it "
                                  "loaded afterwards have no probes and no names.");
        return;
    }
    array_each(mapping, &space->code->mappings) {
        const struct map *map = mapping->module || !mapping->inode
                                    ? NULL
                                    : maps_find(&space->target->maps, mapping->start);
        if (!map || !is_library(space, map) || !scope_has_library(prober->scope, map->path, NULL))
            continue;
        AUTO_FREE char *note =
            memory_format("%s has no probes and no names: its file cannot be read.", map->path);
        recording_mark_incomplete(prober->writer, note);
    }
}
