#include "launcher/target/maps.h"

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

void maps_free(map_list *maps)
{
    array_free(maps);
    free(maps->text);
    maps->text = NULL;
}
