#include "symbols/landing_pads.h"

#include <dwarf.h>

#include "symbols/eh_frame.h"

/* Reads the call-site table of the Itanium C++ ABI, which C and Rust use too. */
static void read_table(const struct image *image, const struct fde *fde,
                       void (*visit)(void *context, link_addr pad), void *context)
{
    size_t size = 0;
    const uint8_t *bytes = image_bytes_at(image, fde->lsda, &size);
    struct cursor header = cursor_over(bytes, size);
    uint8_t base_encoding = (uint8_t)cursor_unsigned(&header, 1);
    link_addr base = base_encoding == DW_EH_PE_omit
                         ? fde->start
                         : eh_frame_read_pointer(&header, base_encoding, fde->lsda + 1);
    if (cursor_unsigned(&header, 1) != DW_EH_PE_omit)
        cursor_uleb(&header); /* Where the types are. */
    uint8_t encoding = (uint8_t)cursor_unsigned(&header, 1);
    uint64_t table_size = cursor_uleb(&header);
    const uint8_t *table = cursor_take(&header, table_size);
    if (header.failed)
        return;

    link_addr previous = 0;
    for (struct cursor rows = cursor_over(table, table_size); cursor_left(&rows);) {
        uint64_t start = eh_frame_read_pointer(&rows, encoding, 0);
        eh_frame_read_pointer(&rows, encoding, 0); /* Its length. */
        uint64_t pad = eh_frame_read_pointer(&rows, encoding, 0);
        cursor_uleb(&rows); /* Its action. */
        /* With a section for each block, clang lets a table's size run on over later headers. */
        if (rows.failed || start >= fde->size)
            return;
        if (pad && pad != previous)
            visit(context, base + pad);
        previous = pad;
    }
}

void landing_pads_each(struct image *image, void (*visit)(void *context, link_addr pad),
                       void *context)
{
    size_t count;
    const struct fde *fdes = eh_frame_fdes(image, &count);
    for (size_t i = 0; i < count; i++)
        if (fdes[i].lsda)
            read_table(image, &fdes[i], visit, context);
}
