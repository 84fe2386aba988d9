#include "launcher/target/maps.h"

#include <fcntl.h>

#include "base/memory.h"
#include "launcher/target/procfs.h"

/* The kernel writes a page of lines at a time. */
#define READ_SIZE 4096

static bool parse_line(char *line, struct map *map)
{
    map->start = strtoull(line, &line, 16);
    map->end = strtoull(line + (*line == '-'), &line, 16);
    if (strnlen(line, sizeof " rwxp") < sizeof " rwxp")
        return false;
    map->readable = line[1] == 'r';
    map->writable = line[2] == 'w';
    map->executable = line[3] == 'x';
    map->shared = line[4] == 's';
    map->offset = strtoull(line + 5, &line, 16);
    line += strspn(line, " ");
    map->inode = strtoull(line + strcspn(line, " "), &line, 10);
    map->path = line + strspn(line, " ");
    return true;
}

/* Reads the list until it is past the file that is mapped at `last`, and meets a mapping of code
 * that is the same in `old`. Returns the text before that line, and sets `*kept_from` to the
 * mapping's start. If there is none, it returns all of the text. NULL if the read fails. */
static char *read_start(const map_list *old, tid_t tid, target_addr last, target_addr *kept_from)
{
    AUTO_CLOSE int fd = procfs_open(tid, "maps", O_RDONLY);
    AUTO_ARRAY ARRAY(char) text = {0};
    uint64_t last_inode = 0;
    for (size_t line = 0;;) {
        array_reserve(&text, READ_SIZE + 1);
        ssize_t length = read(fd, text.items + text.count, READ_SIZE);
        if (length < 0)
            return NULL;
        text.count += (size_t)length;
        text.items[text.count] = '\0';
        if (!length)
            return TAKE(text.items);
        struct map map;
        for (char *end; (end = strchr(text.items + line, '\n'));
             line = (size_t)(end + 1 - text.items)) {
            if (!parse_line(text.items + line, &map))
                continue;
            last_inode = map.start <= last ? map.inode : last_inode;
            const struct map *known = map.executable && map.inode && map.inode != last_inode
                                          ? maps_find(old, map.start)
                                          : NULL;
            if (known && known->start == map.start && known->end == map.end &&
                known->inode == map.inode) {
                *kept_from = map.start;
                text.items[line] = '\0';
                return memory_string(text.items);
            }
        }
    }
}

bool maps_read_up_to(map_list *maps, tid_t tid, target_addr last, target_addr *kept_from)
{
    *kept_from = UINT64_MAX;
    char *text = last == UINT64_MAX ? procfs_read(tid, "maps", NULL)
                                    : read_start(maps, tid, last, kept_from);
    if (!text || !*text) {
        free(text);
        return false;
    }
    map_list fresh = {0};
    size_t dropped = array_count_up_to(maps, start, *kept_from - 1);
    if (dropped < maps->count) {
        /* The mappings that are kept have their paths in the old texts. */
        fresh.texts = maps->texts;
        memset(&maps->texts, 0, sizeof maps->texts);
    }
    array_push(&fresh.texts, text);
    for (char *line; (line = strsep(&text, "\n"));) {
        struct map map;
        /* A list that changes while it is read may repeat a range. */
        if (parse_line(line, &map) && (!fresh.count || map.start >= array_last(&fresh)->end) &&
            map.end <= *kept_from)
            array_push(&fresh, map);
    }
    if (dropped < maps->count)
        array_append(&fresh, maps->items + dropped, maps->count - dropped);
    maps_free(maps);
    *maps = fresh;
    return true;
}

bool maps_read(map_list *maps, tid_t tid)
{
    return maps_read_up_to(maps, tid, UINT64_MAX, &(target_addr){0});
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
    array_each(text, &maps->texts)
        free(*text);
    array_free(&maps->texts);
}
