#include "symbols/cfi.h"

#include <dwarf.h>

#include "arch/machine.h"
#include "base/hash.h"
#include "symbols/image_private.h"

static void open_eh_frame(struct image *image)
{
    image->cfi.eh_frame = dwarf_getcfi_elf(image->elf);
}

/* A linker keeps the entry of a function that it has discarded, at address 0. In a position-
 * independent file a large one covers real code, and libdw would use it for that. It passes over an
 * entry of size 0, so these get that size. The image's bytes are a private copy or mapping. */
static void empty_discarded_entries(struct image *image, struct byte_span section)
{
    Elf_Data data = {.d_buf = (void *)section.bytes, .d_size = section.size};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0; offset < data.d_size; offset = next) {
        int status = dwarf_next_cfi(image->file.bytes, &data, false, offset, &next, &entry);
        if (status > 0 || next <= offset)
            break;
        struct {
            uint64_t start, size;
        } range;
        if (status < 0 || dwarf_cfi_cie_p(&entry) ||
            entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof range)
            continue;
        memcpy(&range, entry.fde.start, sizeof range);
        if (!range.start)
            memset((void *)entry.fde.start, 0, sizeof range);
    }
}

static void open_debug_frame(struct image *image)
{
    const struct image_section *section = image_section(image, ".debug_frame");
    if (!section || section->compressed)
        return;
    empty_discarded_entries(image, section_span(section));
    image->cfi.debug_frame = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
}

/* libdw caches what it has parsed in the table's handle, so one thread uses it at a time. */
static Dwarf_Frame *row_in(struct image *image, Dwarf_CFI *table, link_addr address)
{
    Dwarf_Frame *row;
    pthread_mutex_lock(&image->lock);
    bool found = table && dwarf_cfi_addrframe(table, address, &row) == 0;
    pthread_mutex_unlock(&image->lock);
    return found ? row : NULL;
}

Dwarf_Frame *cfi_row_at(struct image *image, link_addr address)
{
    struct cfi_tables *tables = &image->cfi;
    image_read_once(image, &tables->has_eh_frame, open_eh_frame);
    Dwarf_Frame *row = row_in(image, tables->eh_frame, address);
    if (row)
        return row;
    image_read_once(image, &tables->has_debug_frame, open_debug_frame);
    return row_in(image, dwarf_getcfi(tables->debug_frame), address);
}

bool cfi_row_is_outermost(Dwarf_Frame *row)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    int column = dwarf_frame_info(row, NULL, NULL, NULL);
    /* This is how libdw says "undefined". */
    return dwarf_frame_register(row, column, room, &operations, &count) == 0 && !count &&
           operations;
}

bool cfi_row_stack_offset(Dwarf_Frame *row, uint64_t *offset)
{
    Dwarf_Op *cfa;
    size_t count;
    if (dwarf_frame_cfa(row, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number != DWARF_STACK_POINTER)
        return false;
    *offset = cfa->number2;
    return true;
}

static enum cfi_frame ask_libdw(struct image *image, link_addr address)
{
    AUTO_FREE Dwarf_Frame *row = cfi_row_at(image, address);
    Dwarf_Op *cfa;
    size_t count;
    if (!row || dwarf_frame_cfa(row, &cfa, &count) != 0 || !count)
        return CFI_FRAME_UNKNOWN;
    if (cfi_row_is_outermost(row))
        return CFI_FRAME_OUTERMOST;
    uint64_t offset;
    bool is_as_called = cfi_row_stack_offset(row, &offset) && offset == CALL_STACK_BYTES;
    return is_as_called ? CFI_FRAME_NONE : CFI_FRAME_MADE;
}

/* Whether the entry leaves its first row as its CIE has it: it holds only padding, or begins by
 * moving on to a later address. */
static bool starts_as_its_cie(const struct fde *fde)
{
    for (const uint8_t *byte = fde->program; byte < fde->program + fde->program_size; byte++)
        if (*byte != DW_CFA_nop)
            return (*byte > DW_CFA_advance_loc && *byte < DW_CFA_offset) ||
                   (*byte >= DW_CFA_advance_loc1 && *byte <= DW_CFA_advance_loc4);
    return true;
}

static bool has_same_instructions(const struct fde *fde, const struct fde *other)
{
    return other && fde->cie == other->cie && fde->program_size == other->program_size &&
           memcmp(fde->program, other->program, fde->program_size) == 0;
}

/* A split-off part starts by describing its function's frame, and frames come in few shapes. */
static enum cfi_frame ask_once_for_instructions(struct image *image, const struct fde *fde)
{
    pthread_mutex_lock(&image->lock);
    if (!image->cfi.first_rows)
        image->cfi.first_rows = memory_alloc(FIRST_ROWS, sizeof(struct first_row));
    struct first_row *kept =
        &image->cfi.first_rows[XXH3_64bits(fde->program, fde->program_size) % FIRST_ROWS];
    if (!has_same_instructions(fde, kept->fde))
        *kept = (struct first_row){fde, ask_libdw(image, fde->start)};
    enum cfi_frame frame = kept->frame;
    pthread_mutex_unlock(&image->lock);
    return frame;
}

/* A row costs libdw thousands of instructions, and a large library has a hundred thousand
 * functions. So entries that must start alike share an answer. Most start as their CIE does. */
enum cfi_frame cfi_frame_at(struct image *image, const struct fde *fde, link_addr address)
{
    if (!fde || image->machine != ELF_MACHINE)
        return CFI_FRAME_UNKNOWN;
    if (address != fde->start)
        return ask_libdw(image, address);
    if (!starts_as_its_cie(fde))
        return ask_once_for_instructions(image, fde);
    struct cie *cie = &image->eh_frame.cies.items[fde->cie];
    if (cie->initial_frame == CFI_FRAME_UNKNOWN)
        cie->initial_frame = ask_libdw(image, address);
    return cie->initial_frame;
}
