#include "symbols/log_note.h"

#include <elf.h>
#include <string.h>

#define LOG_NOTE_VERSION 1

struct stored_note {
    Elf64_Nhdr header;
    char owner[12];
    int32_t notify, home; /* Each from its own place. */
};

struct log_note log_note_of(const struct image *image)
{
    const struct image_section *section = image_section(image, ".note.cygprofile");
    struct stored_note note;
    if (!section || !section->bytes || section->size < sizeof note)
        return (struct log_note){0};
    memcpy(&note, section->bytes, sizeof note);
    if (note.header.n_type != LOG_NOTE_VERSION)
        return (struct log_note){0};
    return (struct log_note){
        section->address + offsetof(struct stored_note, notify) + (link_addr)(int64_t)note.notify,
        section->address + offsetof(struct stored_note, home) + (link_addr)(int64_t)note.home};
}
