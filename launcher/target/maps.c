#include "launcher/target/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "launcher/target/procfs.h"

static bool parse_line(char *line, struct map *map)
{
    map->start = strtoull(line, &line, 16);
    map->end = strtoull(line + (*line == '-'), &line, 16);
    if (strnlen(line, sizeof " rwxp") < sizeof " rwxp")
        return false;
    map->writable = line[2] == 'w';
    map->executable = line[3] == 'x';
    map->shared = line[4] == 's';
    map->offset = strtoull(line + 5, &line, 16);
    line += strspn(line, " ");
    map->inode = strtoull(line + strcspn(line, " "), &line, 10);
    map->path = line + strspn(line, " ");
    return true;
}

bool maps_read(map_list *maps, tid_t tid)
{
    char *text = procfs_read(tid, "maps", NULL);
    if (!text || !*text) {
        free(text);
        return false;
    }
    free(maps->text);
    maps->text = text;
    maps->count = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        struct map map;
        /* A list that changes while it is read may repeat a range. */
        if (parse_line(line, &map) && (!maps->count || map.start >= array_last(maps)->end))
            array_push(maps, map);
    }
    return true;
}

const struct map *maps_find(const map_list *maps, target_addr address)
{
    size_t count = array_count_up_to(maps, start, address);
    return count && address < maps->items[count - 1].end ? &maps->items[count - 1] : NULL;
}

void maps_add(map_list *maps, target_addr start, target_addr end)
{
    struct map map = {.start = start, .end = end, .path = ""};
    array_insert_by(maps, start, map);
}

/* Devices are not compared: under overlayfs and btrfs, maps and stat give different ones. */
static int open_if_same(const struct map *map, tid_t tid, const char *name)
{
    int fd = procfs_open(tid, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == map->inode))
        return fd;
    close(fd);
    return -1;
}

/* map_files needs a capability, and exe serves only the executable, but both outlive a deletion. */
int maps_open_file(const struct map *map, tid_t tid)
{
    if (strncmp(map->path, "/dev/", 5) == 0 && strncmp(map->path, "/dev/shm/", 9) != 0)
        return -1;
    AUTO_FREE char *by_path = memory_format("root%s", map->path);
    int fd = open_if_same(map, tid, by_path);
    if (fd < 0)
        fd = open_if_same(map, tid, "exe");
    if (fd >= 0)
        return fd;
    AUTO_FREE char *by_range =
        memory_format("map_files/%" PRIx64 "-%" PRIx64, map->start, map->end);
    return procfs_open(tid, by_range, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

void maps_free(map_list *maps)
{
    array_free(maps);
    free(maps->text);
    maps->text = NULL;
}
