#include "symbols/loaded_image.h"

#include <elf.h>
#include <sys/param.h>

#include "base/memory.h"

#define MAX_SIZE (UINT64_C(1) << 30)

struct layout {
    link_addr low, high;
    uint64_t file_size;
};

/* False unless the first segment starts the file, and the sizes are sane. */
static bool measure(const Elf64_Phdr *segments, size_t count, struct layout *out)
{
    *out = (struct layout){0};
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset > MAX_SIZE || segment->p_filesz > MAX_SIZE ||
            (!out->file_size && segment->p_offset))
            return false;
        out->low = out->file_size ? out->low : segment->p_vaddr;
        out->high = MAX(out->high, segment->p_vaddr + segment->p_memsz);
        out->file_size = MAX(out->file_size, segment->p_offset + segment->p_filesz);
    }
    return out->file_size >= sizeof(Elf64_Ehdr);
}

/* The loader has added the bias to the module's pointers into itself. Those in the dynamic section
 * lead to the symbols, and others tell the planner which code has its address taken. */
static void undo_relocation(uint8_t *bytes, const Elf64_Phdr *segment, struct layout layout,
                            target_addr bias)
{
    uint64_t word;
    for (uint64_t at = -segment->p_vaddr % sizeof word; at + sizeof word <= segment->p_filesz;
         at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        word -= bias;
        if (word >= layout.low && word <= layout.high)
            memcpy(bytes + at, &word, sizeof word);
    }
}

byte_array loaded_image_read(segment_reader *read, void *context, target_addr start)
{
    Elf64_Ehdr header;
    if (!read(context, start, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(Elf64_Phdr))
        return (byte_array){0};
    AUTO_FREE Elf64_Phdr *segments = memory_alloc(header.e_phnum, sizeof *segments);
    struct layout layout;
    if (!read(context, start + header.e_phoff, header.e_phoff, segments,
              header.e_phnum * sizeof *segments) ||
        !measure(segments, header.e_phnum, &layout))
        return (byte_array){0};

    target_addr bias = start - layout.low;
    AUTO_FREE uint8_t *file = memory_alloc(layout.file_size, 1);
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type != PT_LOAD || !segment->p_filesz)
            continue;
        uint8_t *bytes = file + segment->p_offset;
        if (!read(context, segment->p_vaddr + bias, segment->p_offset, bytes, segment->p_filesz))
            return (byte_array){0};
        if (segment->p_flags & PF_W && !(segment->p_flags & PF_X))
            undo_relocation(bytes, segment, layout, bias);
    }
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    memcpy(file, &header, sizeof header);
    return (byte_array){TAKE(file), layout.file_size, layout.file_size};
}
