#include "report/recording/chunk_writer.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#define WRITE_SIZE ((size_t)256 << 10)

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
        .compressor = compressor_create(),
        .size_limit = limit.rlim_cur - MIN(FILE_RESERVE, limit.rlim_cur / 4),
        .disk_reserve = MIN(DISK_RESERVE, room / 2),
    };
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

/* Fills in the header's size and hashes. */
static void append_chunk(struct chunk_writer *writer, const struct compressed_chunk *chunk)
{
    struct chunk_header header = chunk->header;
    header.size = (uint32_t)chunk->body.count;
    header.body_hash = chunk_body_hash(chunk->body.items, header.size);
    header.header_hash = chunk_header_hash(&header, chunk_writer_size(writer));
    array_append(&writer->unwritten, (const uint8_t *)&header, sizeof header);
    if (header.size)
        array_append(&writer->unwritten, chunk->body.items, header.size);
    if (writer->unwritten.count >= WRITE_SIZE)
        chunk_writer_flush(writer);
}

static bool has_body(struct chunk_writer *writer, const struct compressed_chunk *chunk)
{
    if (chunk->failure)
        error_keep_first(&writer->failure,
                         error_new("cannot write %s: %s", writer->path, chunk->failure));
    return !chunk->failure;
}

void chunk_write_tables(struct chunk_writer *writer, const byte_array *message,
                        struct time_span span)
{
    if (writer->broken)
        return;
    struct compressed_chunk chunk = compress_message(
        writer->compressor, (struct chunk_header){CHUNK_TABLES, .span = span}, message);
    if (!has_body(writer, &chunk)) {
        chunk_writer_flush(writer);
        writer->broken = true; /* Without these records, later ones would be numbered wrongly. */
        return;
    }
    while (chunk.body.count <= message->count / TABLES_MAX_RATIO)
        array_push(&chunk.body, 0);
    append_chunk(writer, &chunk);
    array_free(&chunk.body);
}

/* Whether `more` bytes can be written without using the room that is kept for the end. */
static bool has_room(struct chunk_writer *writer, size_t more)
{
    uint64_t size = chunk_writer_size(writer) + more;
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
    if (disk_room(writer->fd) >= writer->disk_reserve + writer->unwritten.count + more)
        return true;
    error_keep_first(&writer->failure,
                     error_new("stopped writing %s: the disk is nearly full", writer->path));
    return false;
}

void chunk_write_compressed(struct chunk_writer *writer, struct compressed_chunk chunk)
{
    if (!writer->failure && has_body(writer, &chunk) &&
        has_room(writer, sizeof chunk.header + chunk.body.count))
        append_chunk(writer, &chunk);
    array_free(&chunk.body);
}

void chunk_write_events(struct chunk_writer *writer, const struct events_record *events)
{
    if (!writer->failure)
        chunk_write_compressed(writer, compress_events(writer->compressor, events));
}

void chunk_write_samples(struct chunk_writer *writer, const byte_array *message,
                         struct time_span span)
{
    struct chunk_header header = {CHUNK_SAMPLES, .span = span};
    if (!writer->failure)
        chunk_write_compressed(writer, compress_message(writer->compressor, header, message));
}

struct error *chunk_writer_close(struct chunk_writer *writer)
{
    append_chunk(writer, &(struct compressed_chunk){.header.kind = CHUNK_END});
    chunk_writer_flush(writer);
    if (close(writer->fd) != 0)
        error_keep_first(&writer->failure, error_errno("cannot write %s", writer->path));
    compressor_free(writer->compressor);
    array_free(&writer->unwritten);
    free(writer->path);
    return writer->failure;
}
