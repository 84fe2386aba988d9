#include "symbols/properties.h"

#include <gelf.h>

#include "arch/machine.h"
#include "base/cursor.h"

#define PROPERTY_ALIGNMENT 8

static uint64_t find_in_note(struct cursor properties, uint32_t wanted)
{
    while (cursor_left(&properties)) {
        uint64_t type = cursor_unsigned(&properties, sizeof(uint32_t));
        uint64_t size = cursor_unsigned(&properties, sizeof(uint32_t));
        if (type == wanted)
            return cursor_unsigned(&properties, sizeof(uint32_t));
        cursor_take(&properties, size + -size % PROPERTY_ALIGNMENT);
    }
    return 0;
}

/* Program headers are searched, as the loader does, since a file may have no sections. */
static uint64_t find_property(Elf *elf, uint32_t wanted)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_NOTE || segment.p_align != PROPERTY_ALIGNMENT)
            continue;
        Elf_Data *notes =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_NHDR8);
        GElf_Nhdr note;
        size_t name, body;
        for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &body));)
            if (note.n_type == NT_GNU_PROPERTY_TYPE_0)
                return find_in_note(cursor_over((uint8_t *)notes->d_buf + body, note.n_descsz),
                                    wanted);
    }
    return 0;
}

bool properties_allow_shadow_stack(const struct image *image)
{
    return find_property(image_elf(image), SHADOW_STACK_PROPERTY) & SHADOW_STACK_PROPERTY_BIT;
}
