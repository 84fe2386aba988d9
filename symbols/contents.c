/* Passes over much of a large file, which should not leave it counted as the launcher's memory. */
#include <sys/mman.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/kernel.h"
#include "symbols/image_private.h"

#define BYTES_PER_STEP ((size_t)4 << 20)

/* Those pages come back from the file when they are next read. */
static void drop_pages(const struct image *image, struct byte_span span)
{
    uintptr_t start = page_ceiling((uintptr_t)span.bytes);
    uintptr_t end = page_floor((uintptr_t)span.bytes + span.size);
    array_each(kept, &image->origin.kept)
        if ((uintptr_t)kept->bytes < end && (uintptr_t)kept->bytes + kept->size > start)
            return;
    if (image->origin.is_mapped && start < end)
        madvise((void *)(span.bytes + (start - (uintptr_t)span.bytes)), end - start, MADV_DONTNEED);
}

/* With no `sum`, the bytes are not read. */
static void pass_over(struct image *image, struct byte_span span, XXH3_state_t *sum)
{
    for (size_t at = 0; at < span.size; at += BYTES_PER_STEP) {
        struct byte_span step = {span.bytes + at, MIN(span.size - at, BYTES_PER_STEP)};
        if (sum)
            XXH3_128bits_update(sum, step.bytes, step.size);
        drop_pages(image, step);
    }
}

static void hash_segments(struct image *image)
{
    XXH3_state_t sum;
    XXH3_128bits_reset(&sum);
    array_each(segment, &image->segments)
        pass_over(image, (struct byte_span){segment->bytes, segment->file_size}, &sum);
    XXH128_hash_t hash = XXH3_128bits_digest(&sum);
    image->digest = (struct image_digest){{hash.low64, hash.high64}};
}

struct image_digest image_digest(struct image *image)
{
    image_read_once(image, &image->has_digest, hash_segments);
    return image->digest;
}

void image_drop_pages(struct image *image)
{
    pthread_mutex_lock(&image->lock);
    array_each(segment, &image->segments)
        pass_over(image, (struct byte_span){segment->bytes, segment->file_size}, NULL);
    pass_over(image, section_span(image_section(image, ".symtab")), NULL);
    pthread_mutex_unlock(&image->lock);
}
