/* Protects an image from its file being overwritten in place, as cp does. A mapping follows the
 * file, so names that are read late would be those of another build. */
#include <fcntl.h>
#include <libelf.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/kernel.h"
#include "symbols/image_private.h"

void image_note_origin(struct image *image, int fd, const struct stat *status, bool is_mapped)
{
    struct file_origin *origin = &image->origin;
    *origin = (struct file_origin){.status = *status, .is_mapped = is_mapped};
    void *head =
        is_mapped ? mmap(NULL, IMAGE_HEAD_SIZE, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    origin->live_head = head == MAP_FAILED ? NULL : head;
    origin->head_hash = XXH3_64bits(image->file.bytes, MIN(image->file.size, IMAGE_HEAD_SIZE));

    /* libdw writes to the section headers when it decompresses. */
    const Elf64_Ehdr *header = elf64_getehdr(image->elf);
    if (is_mapped && header && header->e_shoff < image->file.size)
        array_push(&origin->kept, (struct byte_span){image->file.bytes + header->e_shoff,
                                                     image->sections.count * sizeof(Elf64_Shdr)});
}

bool image_has_head(const struct image *image, const uint8_t head[IMAGE_HEAD_SIZE])
{
    return XXH3_64bits(head, MIN(image->file.size, IMAGE_HEAD_SIZE)) == image->origin.head_hash;
}

void image_forget_origin(struct image *image)
{
    if (image->origin.live_head)
        munmap(image->origin.live_head, IMAGE_HEAD_SIZE);
    array_free(&image->origin.kept);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_size == b->st_size && clock_ns_of(a->st_mtim) == clock_ns_of(b->st_mtim);
}

/* The hash covers a file that has no path here, or another one by now. */
bool image_was_overwritten(const struct image *image)
{
    const struct file_origin *origin = &image->origin;
    if (!origin->is_mapped)
        return false;
    struct stat now;
    if (stat(image->path, &now) == 0 && is_same_file(&now, &origin->status) &&
        !is_unchanged(&now, &origin->status))
        return true;
    return origin->live_head && !image_has_head(image, origin->live_head);
}

int image_open_origin(const struct image *image)
{
    struct stat now;
    if (stat(image->path, &now) != 0 || !is_same_file(&now, &image->origin.status) ||
        !is_unchanged(&now, &image->origin.status))
        return -1;
    return open(image->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* Writing to the private mapping would not do: truncating a file also drops the copied pages. */
void image_keep_bytes(struct image *image, struct byte_span span)
{
    uintptr_t offset = (uintptr_t)span.bytes - (uintptr_t)image->file.bytes;
    if (!image->origin.is_mapped || !span.size || offset >= image->file.size)
        return;
    uint8_t *start = (uint8_t *)image->file.bytes + page_floor(offset);
    size_t size = page_ceiling(offset + span.size) - page_floor(offset);
    void *copy =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (copy == MAP_FAILED)
        return;
    memcpy(copy, start, size);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
        munmap(copy, size);
    array_push(&image->origin.kept, (struct byte_span){start, size});
}
