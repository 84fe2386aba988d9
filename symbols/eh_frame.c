#include "symbols/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/sort.h"
#include "symbols/image_private.h"

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0x70

struct frame_section {
    link_addr address;
    struct byte_span content;
};

static int64_t read_sleb(struct cursor *cursor)
{
    size_t before = cursor_left(cursor);
    uint64_t value = cursor_uleb(cursor);
    size_t bits = 7 * (before - cursor_left(cursor));
    if (bits && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

static uint64_t read_number(struct cursor *cursor, uint8_t format)
{
    switch (format) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(cursor, 8);
    case DW_EH_PE_udata4:
        return cursor_unsigned(cursor, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_unsigned(cursor, 4);
    case DW_EH_PE_udata2:
        return cursor_unsigned(cursor, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_unsigned(cursor, 2);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)read_sleb(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

uint64_t eh_frame_read_pointer(struct cursor *cursor, uint8_t encoding, link_addr here)
{
    if (encoding == DW_EH_PE_omit)
        return 0;
    uint64_t value = read_number(cursor, encoding & ENCODING_FORMAT);
    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        return value ? value + here : 0;
    if (encoding & ENCODING_BASE)
        cursor->failed = true;
    return value;
}

/* A static program has no .eh_frame_hdr, and a fully stripped one no section headers. */
static struct frame_section find_section(const struct image *image)
{
    const struct image_section *section = image_section(image, ".eh_frame");
    if (section)
        return (struct frame_section){section->address, section_span(section)};
    struct frame_section found = {0};
    size_t size;
    const uint8_t *header = image_bytes_at(image, image->eh_frame_header, &size);
    if (!image->eh_frame_header || size < 4)
        return found;
    struct cursor cursor = cursor_over(header + 4, size - 4);
    found.address = eh_frame_read_pointer(&cursor, header[1], image->eh_frame_header + 4);
    if (!cursor.failed)
        found.content.bytes = image_bytes_at(image, found.address, &found.content.size);
    return found;
}

static void add_cie(struct frame_table *table, uint64_t offset, const Dwarf_CIE *entry)
{
    struct cie cie = {
        .offset = offset,
        .lsda_encoding = DW_EH_PE_omit,
        .augmented = entry->augmentation[0] == 'z',
    };
    struct cursor data = cursor_over(entry->augmentation_data, entry->augmentation_data_size);
    for (const char *letter = entry->augmentation + cie.augmented; *letter; letter++) {
        if (*letter == 'R')
            cie.address_encoding = (uint8_t)cursor_unsigned(&data, 1);
        else if (*letter == 'L')
            cie.lsda_encoding = (uint8_t)cursor_unsigned(&data, 1);
        else if (*letter == 'P')
            read_number(&data, cursor_unsigned(&data, 1) & ENCODING_FORMAT);
        else if (*letter == 'S')
            cie.signal_frame = true;
        else
            return;
    }
    if (!data.failed)
        array_push(&table->cies, cie);
}

static uint64_t read_pointer(const struct frame_section *section, struct cursor *cursor,
                             uint8_t encoding)
{
    link_addr here = section->address + (uint64_t)(cursor->at - section->content.bytes);
    return eh_frame_read_pointer(cursor, encoding, here);
}

static void add_fde(struct frame_table *table, const struct frame_section *section,
                    const Dwarf_FDE *entry)
{
    size_t below = array_count_up_to(&table->cies, offset, entry->CIE_pointer);
    if (!below || table->cies.items[below - 1].offset != entry->CIE_pointer ||
        entry->start > entry->end)
        return;
    const struct cie *cie = &table->cies.items[below - 1];
    struct cursor cursor = cursor_over(entry->start, (size_t)(entry->end - entry->start));
    struct fde fde = {
        .cie = (uint32_t)(below - 1),
        .signal_frame = cie->signal_frame,
    };
    fde.start = read_pointer(section, &cursor, cie->address_encoding);
    fde.size = read_number(&cursor, cie->address_encoding & ENCODING_FORMAT);
    if (cie->augmented) {
        uint64_t size = cursor_uleb(&cursor);
        struct cursor data = cursor;
        fde.lsda = read_pointer(section, &data, cie->lsda_encoding);
        cursor_take(&cursor, size);
    }
    fde.program = cursor.at;
    fde.program_size = (uint32_t)cursor_left(&cursor);
    if (!cursor.failed && fde.start && fde.start + fde.size > fde.start)
        array_push(&table->fdes, fde);
}

static void read_eh_frame(struct image *image)
{
    struct frame_table *table = &image->eh_frame;
    struct frame_section section = find_section(image);
    Elf_Data data = {.d_buf = (void *)section.content.bytes, .d_size = section.content.size};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0; offset < data.d_size; offset = next) {
        int status = dwarf_next_cfi(image->file.bytes, &data, true, offset, &next, &entry);
        if (status > 0 || next <= offset)
            break;
        if (status == 0 && dwarf_cfi_cie_p(&entry))
            add_cie(table, offset, &entry.cie);
        else if (status == 0)
            add_fde(table, &section, &entry.fde);
    }
    array_sort_by_key(&table->fdes);
}

const struct fde *eh_frame_fdes(struct image *image, size_t *count)
{
    image_read_once(image, &image->eh_frame.read, read_eh_frame);
    *count = image->eh_frame.fdes.count;
    return image->eh_frame.fdes.items;
}

const struct fde *eh_frame_fde_at(struct image *image, link_addr address)
{
    image_read_once(image, &image->eh_frame.read, read_eh_frame);
    const struct frame_table *table = &image->eh_frame;
    size_t below = array_count_up_to(&table->fdes, start, address);
    const struct fde *fde = below ? &table->fdes.items[below - 1] : NULL;
    return fde && address - fde->start < fde->size ? fde : NULL;
}
