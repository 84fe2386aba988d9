#include "report/formats/pprof_file.h"

#include <zlib.h>

#include "base/array.h"
#include "base/index_map.h"
#include "base/text.h"

#define BLOCK_SIZE ((size_t)64 * 1024)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct pprof_file {
    FILE *out;
    z_stream gzip;
    byte_array pending;
    struct index_map strings;
    size_t string_count;
};

static void compress_pending(struct pprof_file *file, int flush)
{
    file->gzip.next_in = file->pending.items;
    file->gzip.avail_in = (uInt)file->pending.count;
    do {
        uint8_t block[BLOCK_SIZE];
        file->gzip.next_out = block;
        file->gzip.avail_out = sizeof block;
        (void)deflate(&file->gzip, flush);
        (void)fwrite(block, 1, sizeof block - file->gzip.avail_out, file->out);
    } while (!file->gzip.avail_out);
    file->pending.count = 0;
}

struct error *pprof_file_open(FILE *out, struct pprof_file **file)
{
    AUTO_FREE struct pprof_file *new = NEW(struct pprof_file);
    int status = deflateInit2(&new->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                              MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    if (status != Z_OK)
        return error_new("cannot start compressing: %s", zError(status));
    new->out = out;
    (void)pprof_file_string(new, ""); /* String 0 must be the empty one. */
    *file = TAKE(new);
    return NULL;
}

void pprof_file_put(struct pprof_file *file, const Pprof__Profile *part)
{
    (void)pprof__profile__pack(part,
                               array_extend(&file->pending, pprof__profile__get_packed_size(part)));
    if (file->pending.count >= BLOCK_SIZE)
        compress_pending(file, Z_NO_FLUSH);
}

int64_t pprof_file_string(struct pprof_file *file, const char *text)
{
    text = text ?: "";
    uint32_t index = index_map_intern(&file->strings,
                                      (struct index_key){.a = index_map_text(&file->strings, text)},
                                      file->string_count);
    if (index == file->string_count) {
        AUTO_FREE char *printable = text_printable(text);
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.n_string_table = 1;
        part.string_table = &printable;
        pprof_file_put(file, &part);
        file->string_count++;
    }
    return index;
}

void pprof_file_close(struct pprof_file *file)
{
    compress_pending(file, Z_FINISH);
    (void)deflateEnd(&file->gzip);
    index_map_free(&file->strings);
    array_free(&file->pending);
    free(file);
}
