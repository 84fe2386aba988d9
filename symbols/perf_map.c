#include "symbols/perf_map.h"

#include <ctype.h>
#include <errno.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/sort.h"
#include "base/text.h"

#define MAX_LINE 4096

struct shared_entry {
    struct perf_map_entry entry;
    size_t users;
};

struct wanted {
    target_addr address;
    struct shared_entry *shared;
};

struct perf_map {
    ARRAY(struct wanted) wanted;
};

static void release(struct shared_entry *shared)
{
    if (shared && --shared->users == 0) {
        free(shared->entry.name);
        free(shared);
    }
}

static bool parse_hex(char **text, uint64_t *value)
{
    *text += strspn(*text, " \t");
    if (!isxdigit((unsigned char)**text))
        return false;
    errno = 0;
    *value = strtoull(*text, text, 16);
    return errno == 0 && isblank((unsigned char)**text);
}

static bool parse_line(char *line, struct perf_map_entry *entry)
{
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    for (size_t end = strlen(line); end && isspace((unsigned char)line[end - 1]); end--)
        line[end - 1] = '\0';
    if (!parse_hex(&line, &entry->start) || !parse_hex(&line, &entry->size))
        return false;
    entry->name = line + strspn(line, " \t");
    return entry->start + entry->size > entry->start;
}

static void assign(struct perf_map *map, const struct perf_map_entry *entry)
{
    size_t end = array_count_up_to(&map->wanted, address, entry->start + entry->size - 1);
    if (!end || map->wanted.items[end - 1].address < entry->start)
        return;
    struct shared_entry *shared = NEW(struct shared_entry);
    shared->entry = (struct perf_map_entry){entry->start, entry->size, memory_string(entry->name)};
    do {
        release(map->wanted.items[--end].shared);
        map->wanted.items[end].shared = shared;
        shared->users++;
    } while (end && map->wanted.items[end - 1].address >= entry->start);
}

/* Keeps the start of an overlong line. Any of CR and LF ends one. */
static bool read_line(FILE *file, char line[MAX_LINE])
{
    size_t size = 0;
    int byte;
    while ((byte = getc_unlocked(file)) > 0 && byte != '\n' && byte != '\r')
        if (size < MAX_LINE - 1)
            line[size++] = (char)byte;
    line[size] = '\0';
    /* A NUL is not text, and may be the first of a hole of any size. */
    return byte > 0 || (byte == EOF && size);
}

struct perf_map *perf_map_read(FILE *file, const target_addr *addresses, size_t count)
{
    struct perf_map *map = NEW(struct perf_map);
    for (size_t i = 0; i < count; i++)
        array_push(&map->wanted, (struct wanted){.address = addresses[i]});
    array_sort_by_key(&map->wanted);
    char line[MAX_LINE] = "";
    for (struct perf_map_entry entry; read_line(file, line);)
        if (parse_line(line, &entry))
            assign(map, &entry);
    return map;
}

const struct perf_map_entry *perf_map_find(const struct perf_map *map, target_addr address)
{
    size_t below = array_count_up_to(&map->wanted, address, address);
    const struct wanted *wanted = below ? &map->wanted.items[below - 1] : NULL;
    return wanted && wanted->address == address && wanted->shared ? &wanted->shared->entry : NULL;
}

void perf_map_free(struct perf_map *map)
{
    if (!map)
        return;
    array_each(wanted, &map->wanted)
        release(wanted->shared);
    array_free(&map->wanted);
    free(map);
}
