#include "symbols/dwarf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <zstd.h>

#include "base/memory.h"
#include "symbols/image_private.h"

/* ELFCOMPRESS_ZSTD, which <elf.h> has only since glibc 2.37. */
#define COMPRESSED_BY_ZSTD 2

/* The size in a section's header is not trusted, so the buffer grows with the real content. */
static bool decompress_zstd(ZSTD_inBuffer in, uint64_t size, byte_array *out)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    size_t status = 1;
    for (bool moved = context != NULL; moved && !ZSTD_isError(status) && out->count <= size;) {
        array_reserve(out, ZSTD_DStreamOutSize());
        ZSTD_outBuffer room = {out->items, out->capacity, out->count};
        size_t read_before = in.pos;
        status = ZSTD_decompressStream(context, &room, &in);
        moved = room.pos > out->count || in.pos > read_before;
        out->count = room.pos;
    }
    ZSTD_freeDCtx(context);
    return !ZSTD_isError(status) && out->count == size;
}

/* libelf knows zstd only since 0.189, and only if it was built with it. */
static bool replace_zstd_section(struct image *image, Elf_Scn *section, GElf_Shdr *header,
                                 const GElf_Chdr *compression)
{
    Elf_Data *data = elf_getdata(section, NULL);
    AUTO_ARRAY byte_array plain = {0};
    if (!data || compression->ch_type != COMPRESSED_BY_ZSTD ||
        !decompress_zstd((ZSTD_inBuffer){data->d_buf, data->d_size, sizeof *compression},
                         compression->ch_size, &plain))
        return false;
    data->d_buf = plain.items;
    data->d_size = plain.count;
    data->d_type = ELF_T_BYTE;
    array_push(&image->unpacked_sections, TAKE(plain.items));
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    return gelf_update_shdr(section, header);
}

/* libdw would pass over a section that it cannot decompress, without a word. Returns the problem.
 */
static char *decompress_sections(struct image *image)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        GElf_Chdr compression;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
            !gelf_getchdr(section, &compression))
            continue;
        if (replace_zstd_section(image, section, &header, &compression) ||
            elf_compress(section, 0, 0) >= 0)
            continue;
        return memory_format("the installed libdw cannot read the compression (type %u) of the "
                             "debug information in %s",
                             compression.ch_type, image->path);
    }
    return NULL;
}

static Dwarf *begin(struct image *image, char **problem)
{
    *problem = decompress_sections(image);
    Dwarf *dwarf = *problem ? NULL : dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    if (!dwarf && !*problem)
        *problem = memory_format("libdw cannot read the debug information in %s: %s", image->path,
                                 dwarf_errmsg(-1));
    return dwarf;
}

/* The link to a supplementary file, where dwz puts what several programs have in common. */
struct supplement_link {
    const char *name;
    struct byte_span id;
};

/* DWARF 5's form of the link. The supplementary file has the same section, with no name in it. */
static struct supplement_link read_standard_link(const struct image *image)
{
    const size_t name_offset = 3; /* After a version and a flag. */
    struct byte_span section = section_span(image_section(image, ".debug_sup"));
    struct supplement_link link = {.name = string_at(section, name_offset)};
    if (!link.name)
        return link;
    struct cursor cursor = cursor_over(section.bytes, section.size);
    cursor_take(&cursor, name_offset + strlen(link.name) + 1);
    link.id.size = cursor_uleb(&cursor);
    link.id.bytes = cursor_take(&cursor, link.id.size);
    return link.id.bytes ? link : (struct supplement_link){0};
}

static struct supplement_link read_link(const struct image *image, Dwarf *dwarf)
{
    const char *name;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
    return size > 0 ? (struct supplement_link){name, {id, (size_t)size}}
                    : read_standard_link(image);
}

static bool has_id(struct image *candidate, struct byte_span wanted)
{
    struct byte_span id = read_standard_link(candidate).id;
    id = id.bytes ? id : image_build_id_bytes(candidate);
    return id.size && id.size == wanted.size && memcmp(id.bytes, wanted.bytes, id.size) == 0;
}

/* Frees `path`. */
static struct image *open_supplement_at(char *path, struct byte_span id)
{
    struct image *candidate = debug_file_open(path);
    if (candidate && !has_id(candidate, id))
        image_close(TAKE(candidate));
    return candidate;
}

/* A relative name counts from the real file, which a .build-id link only points to. */
static char *path_beside(const struct image *image, const char *name)
{
    AUTO_FREE char *real = realpath(image->path, NULL);
    const char *path = real ?: image->path;
    return memory_format("%.*s%s", name[0] == '/' ? 0 : (int)(basename(path) - path), path, name);
}

/* libdw's own search would accept a file of another build, and with it that build's names. */
static void attach_supplement(struct dwarf_file *file, const struct image *image)
{
    struct supplement_link link = read_link(image, file->dwarf);
    if (!link.name || !link.name[0])
        return;
    file->supplement_image = open_supplement_at(path_beside(image, link.name), link.id)
                                 ?: open_supplement_at(debug_file_path_of_id(link.id), link.id)
                                 ?: open_supplement_at(debug_file_download(link.id), link.id);
    if (file->supplement_image)
        file->supplement = begin(file->supplement_image, &file->problem);
    else
        file->problem = memory_format("the debug information that it shares, %s, is missing or "
                                      "belongs to another build",
                                      link.name);
    file->lacks_supplement = !file->supplement;
    AUTO_FREE char *named = path_beside(image, link.name);
    if (file->supplement)
        dwarf_setalt(file->dwarf, file->supplement);
    else if (access(named, F_OK) == 0)
        dwarf_end(TAKE(file->dwarf)); /* Even the lines would get their folder from it. */
}

static bool has_dwarf(const struct image *image)
{
    return image_section(image, ".debug_info") || image_section(image, ".zdebug_info");
}

struct dwarf_file dwarf_file_open(struct image *image)
{
    struct dwarf_file file = {0};
    if (!image_was_overwritten(image) && !has_dwarf(image))
        image = image_debug_file(image);
    if (image && image_was_overwritten(image))
        file.problem = memory_format("%s was overwritten during the run", image->path);
    if (!image || file.problem || !has_dwarf(image))
        return file;

    /* libdw looks for .dwo and .dwp files beside the file that its descriptor names. */
    AUTO_CLOSE int fd = -1;
    file.reopened = image_reopen(image, &fd);
    file.dwarf = begin(file.reopened ?: image, &file.problem);
    if (file.reopened)
        elf_cntl(file.reopened->elf, ELF_C_FDDONE);
    if (file.dwarf)
        attach_supplement(&file, image);
    return file;
}

/* libdw 0.188 does not follow DWARF 5's references into the supplementary file. */
bool dwarf_file_follow(const struct dwarf_file *file, Dwarf_Die *die, unsigned attribute_name)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, attribute_name, &attribute))
        return false;
    if (attribute.form != DW_FORM_ref_sup4 && attribute.form != DW_FORM_ref_sup8)
        return dwarf_formref_die(&attribute, die);
    /* Read as a constant of the same size, the offset gets libdw's check of its bounds. */
    attribute.form = attribute.form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
    Dwarf_Word offset;
    return dwarf_formudata(&attribute, &offset) == 0 && dwarf_offdie(file->supplement, offset, die);
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    dwarf_end(file->supplement);
    image_close(file->supplement_image);
    image_close(file->reopened);
    free(file->problem);
}
