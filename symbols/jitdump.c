#include "symbols/jitdump.h"

#include "base/array.h"
#include "base/memory.h"
#include "base/sort.h"

/* A file of the other byte order is not of a process on this machine. */
#define MAGIC 0x4A695444
#define FLAG_ARCH_TIMESTAMP 1
#define MAX_NAME 4096

enum {
    CODE_LOAD,
    CODE_MOVE
};

struct file_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct record {
    uint32_t kind, size;
    uint64_t time;
    uint32_t pid, tid;
    uint64_t vma;
    union {
        struct {
            uint64_t start, size, index;
        } load;
        struct {
            uint64_t from, start, size, index;
        } move;
    };
};

#define RECORD_HEADER_SIZE offsetof(struct record, pid)
#define LOAD_SIZE offsetof(struct record, move.index)

/* An address in the high half and a time in the low one, so that it sorts by both. */
typedef unsigned __int128 address_and_time;

struct wanted {
    address_and_time key;
    struct jitdump_query *query;
    uint64_t time; /* Of the latest record that has changed what is there. */
    bool is_changed;
};

typedef ARRAY(struct wanted) wanted_list;

static bool read_header(struct jitdump_reader *reader)
{
    struct file_header header;
    if (pread(reader->fd, &header, sizeof header, 0) != sizeof header || header.magic != MAGIC ||
        header.size < sizeof header || (header.flags & ~(uint64_t)FLAG_ARCH_TIMESTAMP))
        return false;
    reader->offset = header.size;
    reader->uses_ticks = header.flags & FLAG_ARCH_TIMESTAMP;
    return true;
}

static bool decode(const struct record *record, uint64_t offset, struct jitdump_code *code)
{
    *code = (struct jitdump_code){.offset = offset, .time = record->time};
    if (record->kind == CODE_LOAD && record->size > LOAD_SIZE) {
        code->index = record->load.index;
        code->start = record->load.start;
        code->size = record->load.size;
        code->name_offset = offset + LOAD_SIZE;
    } else if (record->kind == CODE_MOVE && record->size >= sizeof *record) {
        code->index = record->move.index;
        code->start = record->move.start;
        code->size = record->move.size;
        code->moved_from = record->move.from;
    }
    return code->start + code->size > code->start &&
           code->moved_from + code->size > code->moved_from;
}

bool jitdump_next(struct jitdump_reader *reader, struct jitdump_code *code)
{
    if (!reader->offset && !read_header(reader))
        return false;
    for (;;) {
        struct record record = {0};
        uint64_t offset = reader->offset;
        ssize_t got = pread(reader->fd, &record, sizeof record, (off_t)offset);
        if (record.size < RECORD_HEADER_SIZE ||
            got < (ssize_t)(record.size < sizeof record ? record.size : sizeof record))
            return false;
        reader->offset += record.size;
        if (decode(&record, offset, code))
            return true;
    }
}

uint64_t jitdump_clock(const struct jitdump_reader *reader, struct jitdump_time time)
{
    return reader->uses_ticks ? time.ticks : time.monotonic_ns;
}

static address_and_time key_of(target_addr address, uint64_t time)
{
    return (address_and_time)address << 64 | time;
}

static int compare_wanted(const void *left, const void *right)
{
    const struct wanted *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static size_t count_before(const wanted_list *list, address_and_time bound)
{
    return bound ? array_count_up_to(list, key, bound - 1) : 0;
}

/* From the time of `record` on, `code` is at `start`. For each address, only the first query since
 * then is told, or an address that is often reused would take quadratic time. Threads may log out
 * of order, so times decide, and not places in the file. */
static void assign(wanted_list *list, const struct jitdump_code *record, target_addr start,
                   const struct jitdump_code *code)
{
    size_t i = count_before(list, key_of(start, record->time));
    while (i < list->count && list->items[i].query->address - start < record->size) {
        struct wanted *wanted = &list->items[i];
        target_addr address = wanted->query->address;
        bool is_too_early = wanted->key < key_of(address, record->time);
        if (!is_too_early && record->time >= wanted->time) {
            wanted->query->code = *code;
            wanted->time = record->time;
            wanted->is_changed = true;
        }
        i = count_before(list, key_of(address + !is_too_early, record->time));
    }
}

/* A move has no name, only the index of the load that has it. */
static void name_moves(int fd, struct jitdump_query *queries, size_t count)
{
    AUTO_ARRAY ARRAY(struct move {
        uint64_t index;
        struct jitdump_code *code;
        uint64_t name_offset; /* Kept in the last of those with one index. */
    }) moves = {0};
    for (size_t i = 0; i < count; i++)
        if (queries[i].code.offset && !queries[i].code.name_offset)
            array_push(&moves, (struct move){queries[i].code.index, &queries[i].code, 0});
    if (!moves.count)
        return;
    array_sort_by_key(&moves);
    struct jitdump_reader reader = {.fd = fd};
    for (struct jitdump_code code; jitdump_next(&reader, &code);) {
        size_t end = array_count_up_to(&moves, index, code.index);
        if (code.name_offset && end && moves.items[end - 1].index == code.index)
            moves.items[end - 1].name_offset = code.name_offset;
    }
    array_each(move, &moves)
        move->code->name_offset =
            moves.items[array_count_up_to(&moves, index, move->index) - 1].name_offset;
}

void jitdump_answer(int fd, struct jitdump_query *queries, size_t count)
{
    static const struct jitdump_code nothing;
    for (size_t i = 0; i < count; i++)
        queries[i].code = nothing;
    struct jitdump_reader reader = {.fd = fd};
    if (!read_header(&reader))
        return;
    AUTO_ARRAY wanted_list list = {0};
    for (struct jitdump_query *query = queries; query < queries + count; query++) {
        uint64_t time = jitdump_clock(&reader, query->time);
        array_push(&list, (struct wanted){.key = key_of(query->address, time), .query = query});
    }
    array_sort(&list, compare_wanted);
    for (struct jitdump_code code; jitdump_next(&reader, &code);) {
        if (code.moved_from)
            assign(&list, &code, code.moved_from, &nothing);
        assign(&list, &code, code.start, &code);
    }
    for (size_t i = 1; i < list.count; i++) {
        struct jitdump_query *query = list.items[i].query, *earlier = list.items[i - 1].query;
        if (!list.items[i].is_changed && query->address == earlier->address)
            query->code = earlier->code;
    }
    name_moves(fd, queries, count);
}

char *jitdump_name(int fd, const struct jitdump_code *code)
{
    struct record record;
    if (!code->name_offset ||
        pread(fd, &record, LOAD_SIZE, (off_t)(code->name_offset - LOAD_SIZE)) != LOAD_SIZE ||
        record.size <= LOAD_SIZE)
        return NULL;
    char name[MAX_NAME + 1] = "";
    size_t room = record.size - LOAD_SIZE < MAX_NAME ? record.size - LOAD_SIZE : MAX_NAME;
    ssize_t got = pread(fd, name, room, (off_t)code->name_offset);
    bool is_whole = got == MAX_NAME || (ssize_t)strlen(name) < got;
    return is_whole && name[0] ? memory_string(name) : NULL;
}
