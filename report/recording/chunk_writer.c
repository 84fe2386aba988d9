#define ZSTD_STATIC_LINKING_ONLY /* For ZSTD_c_literalCompressionMode. */
#include "report/recording/chunk_writer.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "report/recording/chunk.h"
#include "report/recording/packing.h"

#define WRITE_SIZE ((size_t)256 << 10)

struct compression {
    int level, least_match; /* A `least_match` of 0 leaves it to the level. */
};

static const struct compression FOR_TABLES = {1, 0};

/* Calls repeat in long runs, and a match shorter than two tokens only breaks one up. */
static const struct compression FOR_TOKENS = {1, 7};

/* Tokens are packed while they compress no better than this many to a byte. */
#define PACK_BELOW_TOKENS_PER_BYTE 10

/* Ticks are noise with few values. This level hardly looks for matches, which leaves Huffman
 * coding: as small as with them, at twice the speed. */
static const struct compression FOR_TICKS = {-5000, 7};

/* Kept free for the last tables, the two text files, and whoever else uses the disk. */
#define DISK_RESERVE (UINT64_C(256) << 20)
#define FILE_RESERVE (UINT64_C(16) << 20)

/* UINT64_MAX if the file system does not say. */
static uint64_t disk_room(int fd)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) != 0 || !disk.f_blocks)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}

void chunk_writer_open(struct chunk_writer *writer, int fd, const char *path)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    (void)getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t room = disk_room(fd);
    *writer = (struct chunk_writer){
        .fd = fd,
        .path = memory_string(path),
        .compressor = ZSTD_createCCtx(),
        .size_limit = limit.rlim_cur - MIN(FILE_RESERVE, limit.rlim_cur / 4),
        .disk_reserve = MIN(DISK_RESERVE, room / 2),
    };
    if (!writer->compressor) {
        error_keep_first(&writer->failure, error_new("cannot write %s: out of memory", path));
        writer->broken = true;
    }
    struct file_header header = {.version = RECORDING_VERSION};
    memcpy(header.magic, RECORDING_MAGIC, sizeof header.magic);
    array_append(&writer->unwritten, &header, sizeof header);
    chunk_writer_flush(writer);
}

uint64_t chunk_writer_size(const struct chunk_writer *writer)
{
    return writer->written + writer->unwritten.count;
}

void chunk_writer_flush(struct chunk_writer *writer)
{
    for (size_t done = 0; done < writer->unwritten.count && !writer->broken;) {
        ssize_t size =
            write(writer->fd, writer->unwritten.items + done, writer->unwritten.count - done);
        if (size > 0) {
            done += (size_t)size;
            writer->written += (size_t)size;
        } else if (size == 0 || errno != EINTR) {
            error_keep_first(&writer->failure, error_errno("cannot write %s", writer->path));
            writer->broken = true;
        }
    }
    writer->unwritten.count = 0;
}

/* Returns where the chunk starts in `unwritten`. */
static size_t begin_chunk(struct chunk_writer *writer)
{
    size_t start = writer->unwritten.count;
    (void)array_extend(&writer->unwritten, sizeof(struct chunk_header));
    return start;
}

/* Fills in the header's size and hashes. */
static void end_chunk(struct chunk_writer *writer, size_t start, struct chunk_header header)
{
    header.size = (uint32_t)(writer->unwritten.count - start - sizeof header);
    header.body_hash =
        chunk_body_hash(writer->unwritten.items + start + sizeof header, header.size);
    header.header_hash = chunk_header_hash(&header, writer->written + start);
    memcpy(writer->unwritten.items + start, &header, sizeof header);
    if (writer->unwritten.count >= WRITE_SIZE)
        chunk_writer_flush(writer);
}

static bool add_frame(struct chunk_writer *writer, const void *content, size_t size,
                      struct compression how)
{
    if (size > CHUNK_MAX_CONTENT) {
        error_keep_first(&writer->failure,
                         error_new("cannot write %s: a chunk is over the limit of %zu MiB",
                                   writer->path, CHUNK_MAX_CONTENT >> 20));
        return false;
    }
    size_t bound = ZSTD_compressBound(size);
    array_reserve(&writer->unwritten, bound);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, how.level);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_minMatch, how.least_match);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    size_t packed =
        ZSTD_compress2(writer->compressor, writer->unwritten.items + writer->unwritten.count, bound,
                       content, size);
    if (ZSTD_isError(packed)) {
        error_keep_first(&writer->failure,
                         error_new("cannot write %s: %s", writer->path, ZSTD_getErrorName(packed)));
        return false;
    }
    writer->unwritten.count += packed;
    return true;
}

void chunk_write_tables(struct chunk_writer *writer, const byte_array *message,
                        struct time_span span)
{
    if (writer->broken)
        return;
    size_t start = begin_chunk(writer);
    size_t least_end = writer->unwritten.count + message->count / TABLES_MAX_RATIO + 1;
    if (!add_frame(writer, message->items, message->count, FOR_TABLES)) {
        writer->unwritten.count = start;
        chunk_writer_flush(writer);
        writer->broken = true; /* Without these records, later ones would be numbered wrongly. */
        return;
    }
    while (writer->unwritten.count < least_end)
        array_push(&writer->unwritten, 0);
    end_chunk(writer, start, (struct chunk_header){CHUNK_TABLES, .span = span});
}

/* Whether the pending chunks can be written without using the room that is kept for the end. */
static bool has_room(struct chunk_writer *writer)
{
    uint64_t size = chunk_writer_size(writer);
    if (size > writer->size_limit) {
        error_keep_first(
            &writer->failure,
            error_new("stopped writing %s: it is near the limit on file size (ulimit -f)",
                      writer->path));
        return false;
    }
    if (size < writer->next_disk_check)
        return true;
    writer->next_disk_check = size + MIN(WRITE_SIZE, writer->disk_reserve / 4);
    if (disk_room(writer->fd) >= writer->disk_reserve + writer->unwritten.count)
        return true;
    error_keep_first(&writer->failure,
                     error_new("stopped writing %s: the disk is nearly full", writer->path));
    return false;
}

static bool add_tokens(struct chunk_writer *writer, const struct events_record *events,
                       enum chunk_kind *kind)
{
    const void *content = events->tokens;
    size_t count = events->token_count, size = count * sizeof *events->tokens,
           start = writer->unwritten.count;
    *kind = CHUNK_EVENTS;
    if (writer->packs)
        packing_pack(events->tokens, count, &writer->packed);
    if (writer->packs && writer->packed.count < size / 2) {
        *kind = CHUNK_PACKED_EVENTS;
        content = writer->packed.items;
        size = writer->packed.count;
    }
    bool added = add_frame(writer, content, size, FOR_TOKENS);
    writer->packs = (writer->unwritten.count - start) * PACK_BELOW_TOKENS_PER_BYTE > count;
    return added;
}

void chunk_write_events(struct chunk_writer *writer, const struct events_record *events)
{
    if (writer->failure)
        return;
    size_t start = begin_chunk(writer);
    enum chunk_kind kind;
    if (add_tokens(writer, events, &kind) &&
        (!events->ticks_size || add_frame(writer, events->ticks, events->ticks_size, FOR_TICKS)) &&
        has_room(writer))
        end_chunk(writer, start,
                  (struct chunk_header){kind, events->stands_alone ? CHUNK_STANDS_ALONE : 0,
                                        events->thread, .span = events->span,
                                        .calls = events->calls});
    else
        writer->unwritten.count = start;
}

void chunk_write_samples(struct chunk_writer *writer, const byte_array *message,
                         struct time_span span)
{
    if (writer->failure)
        return;
    size_t start = begin_chunk(writer);
    if (add_frame(writer, message->items, message->count, FOR_TABLES) && has_room(writer))
        end_chunk(writer, start, (struct chunk_header){CHUNK_SAMPLES, .span = span});
    else
        writer->unwritten.count = start;
}

struct error *chunk_writer_close(struct chunk_writer *writer)
{
    end_chunk(writer, begin_chunk(writer), (struct chunk_header){.kind = CHUNK_END});
    chunk_writer_flush(writer);
    if (close(writer->fd) != 0)
        error_keep_first(&writer->failure, error_errno("cannot write %s", writer->path));
    ZSTD_freeCCtx(writer->compressor);
    array_free(&writer->unwritten);
    array_free(&writer->packed);
    free(writer->path);
    return writer->failure;
}
