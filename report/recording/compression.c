#define ZSTD_STATIC_LINKING_ONLY /* For ZSTD_c_literalCompressionMode. */
#include "report/recording/compression.h"

#include <zstd.h>

#include "report/recording/packing.h"

struct compressor {
    ZSTD_CCtx *context;
    byte_array packed, frames;
    bool packs; /* The last tokens compressed badly, so the next are packed first. */
};

struct method {
    int level, least_match; /* A `least_match` of 0 leaves it to the level. */
    bool raw_literals;      /* What no match covers is not Huffman-coded. */
};

static const struct method FOR_MESSAGES = {1, 0, false};

/* Calls repeat in long runs, and a match shorter than two tokens only breaks one up. */
static const struct method FOR_TOKENS = {1, 7, false};

/* Tokens are packed while they compress no better than this many to a byte. */
#define PACK_BELOW_TOKENS_PER_BYTE 10

/* Ticks are noise with few values. This level hardly looks for matches, which leaves Huffman
 * coding: as small as with them, at twice the speed. */
static const struct method FOR_TICKS = {-5000, 7, false};

/* Strings repeat, and numbers mostly do not. This level gives up quickly where it finds no match.
 */
static const struct method FOR_VALUES = {-20, 7, true};

struct compressor *compressor_create(void)
{
    struct compressor *compressor = NEW(struct compressor);
    while (!(compressor->context = ZSTD_createCCtx()))
        memory_report_exhaustion();
    return compressor;
}

void compressor_free(struct compressor *compressor)
{
    ZSTD_freeCCtx(compressor->context);
    array_free(&compressor->packed);
    array_free(&compressor->frames);
    free(compressor);
}

/* Returns why it could not, or NULL. */
static const char *add_frame(struct compressor *compressor, const void *content, size_t size,
                             struct method method)
{
    _Static_assert(CHUNK_MAX_CONTENT == 64 << 20, "the message below gives it");
    if (size > CHUNK_MAX_CONTENT)
        return "a chunk is over the limit of 64 MiB";
    byte_array *frames = &compressor->frames;
    size_t bound = ZSTD_compressBound(size);
    array_reserve(frames, bound);
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_compressionLevel, method.level);
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_minMatch, method.least_match);
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_literalCompressionMode,
                           method.raw_literals ? ZSTD_ps_disable : ZSTD_ps_enable);
    size_t packed =
        ZSTD_compress2(compressor->context, frames->items + frames->count, bound, content, size);
    if (ZSTD_isError(packed))
        return ZSTD_getErrorName(packed);
    frames->count += packed;
    return NULL;
}

/* A chunk may be kept for long, so it gets a copy that has no room to spare. */
static struct compressed_chunk take_frames(struct compressor *compressor,
                                           struct chunk_header header, const char *failure)
{
    struct compressed_chunk chunk = {header, .failure = failure};
    if (!failure)
        array_copy(&chunk.body, &compressor->frames);
    compressor->frames.count = 0;
    return chunk;
}

struct compressed_chunk compress_message(struct compressor *compressor, struct chunk_header header,
                                         const byte_array *message)
{
    return take_frames(compressor, header,
                       add_frame(compressor, message->items, message->count, FOR_MESSAGES));
}

static const char *add_tokens(struct compressor *compressor, const struct events_record *events,
                              struct chunk_header *header)
{
    const void *content = events->tokens;
    size_t count = events->token_count, size = count * sizeof *events->tokens;
    if (compressor->packs)
        packing_pack(events->tokens, count, &compressor->packed);
    if (compressor->packs && compressor->packed.count < size / 2) {
        header->kind = CHUNK_PACKED_EVENTS;
        content = compressor->packed.items;
        size = compressor->packed.count;
    }
    const char *failure = add_frame(compressor, content, size, FOR_TOKENS);
    compressor->packs = compressor->frames.count * PACK_BELOW_TOKENS_PER_BYTE > count;
    return failure;
}

struct compressed_chunk compress_events(struct compressor *compressor,
                                        const struct events_record *events)
{
    struct chunk_header header = {CHUNK_EVENTS, events->stands_alone ? CHUNK_STANDS_ALONE : 0,
                                  events->thread, .span = events->span, .calls = events->calls};
    const char *failure = add_tokens(compressor, events, &header);
    if (!failure && (events->ticks_size || events->values_size))
        failure = add_frame(compressor, events->ticks, events->ticks_size, FOR_TICKS);
    if (!failure && events->values_size)
        failure = add_frame(compressor, events->values, events->values_size, FOR_VALUES);
    return take_frames(compressor, header, failure);
}
