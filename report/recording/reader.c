#include "report/recording/reader.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "report/recording/packing.h"

/* Unpacked, a samples message takes many times its size. The writer's are far below this. */
#define MAX_SAMPLES_SIZE ((size_t)8 << 20)

static void close_file(struct recording_reader *reader)
{
    if (reader->path)
        (void)close(reader->fd);
    reader->path = NULL;
}

struct error *recording_measure(struct recording_reader *reader)
{
    struct stat status;
    if (fstat(reader->fd, &status) != 0)
        return error_errno("cannot read %s", reader->path);
    if (!S_ISREG(status.st_mode))
        return error_new("%s is not a regular file; name a cygdata.PID file", reader->path);
    reader->file_size = (uint64_t)status.st_size;
    return NULL;
}

struct error *recording_open(struct recording_reader *reader, const char *path)
{
    close_file(reader);
    /* O_NONBLOCK, or a named pipe would hang here. */
    reader->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (reader->fd < 0)
        return error_errno("cannot open %s", path);
    reader->path = path;
    TRY(recording_measure(reader));

    struct file_header header;
    ssize_t size = pread(reader->fd, &header, sizeof header, 0);
    if (size < 0)
        return error_errno("cannot read %s", path);
    if (size == 0)
        return error_new("%s is empty", path);
    if (memcmp(header.magic, RECORDING_MAGIC, MIN((size_t)size, sizeof header.magic)) != 0)
        return error_new("%s is not a cyglaunch recording; name a cygdata.PID file", path);
    if ((size_t)size < sizeof header)
        return error_new("%s is cut off before its first chunk", path);
    if (header.version > RECORDING_VERSION)
        return error_new("%s has format version %u, which is newer than version %d that this "
                         "program reads; upgrade cyglaunch",
                         path, header.version, RECORDING_VERSION);
    if (!header.version)
        return error_new("%s is damaged: there is no format version 0", path);
    reader->version = header.version;

    if (!reader->decompressor && !(reader->decompressor = ZSTD_createDCtx()))
        return error_new("cannot read %s: out of memory", path);
    return NULL;
}

static enum chunk_state read_at(const struct recording_reader *reader, uint64_t offset, void *bytes,
                                size_t size)
{
    ssize_t got = pread(reader->fd, bytes, size, (off_t)offset);
    return got < 0 ? CHUNK_DAMAGED : (size_t)got < size ? CHUNK_CUT_OFF : CHUNK_GOOD;
}

static size_t header_size(const struct recording_reader *reader)
{
    return reader->version == 1 ? VERSION_1_HASHED_SIZE + sizeof(uint32_t)
                                : sizeof(struct chunk_header);
}

uint64_t recording_next_chunk(const struct recording_reader *reader, uint64_t offset,
                              const struct chunk_header *header)
{
    return offset + header_size(reader) + header->size;
}

enum chunk_state recording_read_header(struct recording_reader *reader, uint64_t offset,
                                       struct chunk_header *header)
{
    uint8_t bytes[sizeof *header];
    uint32_t hash;
    size_t hashed = header_size(reader) - sizeof hash;
    enum chunk_state state = read_at(reader, offset, bytes, header_size(reader));
    if (state != CHUNK_GOOD)
        return state;
    *header = (struct chunk_header){0};
    memcpy(header, bytes, hashed);
    memcpy(&hash, bytes + hashed, sizeof hash);
    if (hash != chunk_hash_in_place(bytes, hashed, offset) ||
        header->size > 2 * ZSTD_compressBound(CHUNK_MAX_CONTENT))
        return CHUNK_DAMAGED;
    return recording_next_chunk(reader, offset, header) > reader->file_size ? CHUNK_CUT_OFF
                                                                            : CHUNK_GOOD;
}

/* Decompresses the frame at `*at` in the body, and moves past it. */
static bool expand_frame(struct recording_reader *reader, size_t *at, size_t limit, byte_array *out)
{
    const uint8_t *frame = reader->body.items + *at;
    size_t size = ZSTD_findFrameCompressedSize(frame, reader->body.count - *at);
    if (ZSTD_isError(size))
        return false;
    /* "Unknown" and "error" are the two largest values, so they are over any limit. */
    unsigned long long expanded = ZSTD_getFrameContentSize(frame, size);
    if (expanded > MIN(limit, CHUNK_MAX_CONTENT))
        return false;
    *at += size;
    return ZSTD_decompressDCtx(reader->decompressor, array_extend(out, expanded), expanded, frame,
                               size) == expanded;
}

static bool expand_tokens(struct recording_reader *reader, size_t *at, bool packed)
{
    reader->packed.count = 0;
    return expand_frame(reader, at, SIZE_MAX, packed ? &reader->packed : &reader->content) &&
           (!packed || packing_unpack(&reader->packed, CHUNK_MAX_CONTENT, &reader->content));
}

enum chunk_state recording_read_body(struct recording_reader *reader, uint64_t offset,
                                     const struct chunk_header *header)
{
    reader->body.count = reader->content.count = reader->ticks.count = reader->values.count = 0;
    enum chunk_state state = read_at(reader, offset + header_size(reader),
                                     array_extend(&reader->body, header->size), header->size);
    if (state != CHUNK_GOOD)
        return state;
    if (header->body_hash != chunk_body_hash(reader->body.items, header->size))
        return CHUNK_DAMAGED;

    size_t at = 0;
    bool good;
    if (header->kind == CHUNK_TABLES)
        good = expand_frame(reader, &at, (size_t)header->size * TABLES_MAX_RATIO, &reader->content);
    else if (header->kind == CHUNK_SAMPLES)
        good = expand_frame(reader, &at, MAX_SAMPLES_SIZE, &reader->content);
    else
        good = expand_tokens(reader, &at, header->kind == CHUNK_PACKED_EVENTS) &&
               (at == header->size || expand_frame(reader, &at, SIZE_MAX, &reader->ticks)) &&
               (at == header->size || expand_frame(reader, &at, SIZE_MAX, &reader->values));
    return good ? CHUNK_GOOD : CHUNK_DAMAGED;
}

enum chunk_state recording_read_chunk(struct recording_reader *reader, uint64_t offset)
{
    struct chunk_header header;
    enum chunk_state state = recording_read_header(reader, offset, &header);
    return state == CHUNK_GOOD ? recording_read_body(reader, offset, &header) : state;
}

void recording_reader_free(struct recording_reader *reader)
{
    close_file(reader);
    ZSTD_freeDCtx(reader->decompressor);
    array_free(&reader->body);
    array_free(&reader->content);
    array_free(&reader->ticks);
    array_free(&reader->values);
    array_free(&reader->packed);
}
