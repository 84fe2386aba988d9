#include "symbols/image_private.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <sys/stat.h>

#include "arch/machine.h"
#include "base/memory.h"

#define MAX_COPIED_SIZE (16 << 20)

static struct byte_span file_span(const struct image *image, uint64_t offset, uint64_t size)
{
    if (offset > image->file.size || size > image->file.size - offset)
        return (struct byte_span){0};
    return (struct byte_span){image->file.bytes + offset, size};
}

static int compare_segments(const void *a, const void *b)
{
    const struct image_segment *left = a, *right = b;
    return COMPARE(left->address, right->address);
}

static void add_segment(struct image *image, const GElf_Phdr *header)
{
    if (header->p_vaddr + header->p_memsz < header->p_vaddr)
        return;
    uint64_t offset = header->p_offset < image->file.size ? header->p_offset : image->file.size;
    uint64_t size = header->p_filesz < header->p_memsz ? header->p_filesz : header->p_memsz;
    if (size > image->file.size - offset)
        size = image->file.size - offset;
    array_push(&image->segments, (struct image_segment){
                                     .address = header->p_vaddr,
                                     .memory_size = header->p_memsz,
                                     .file_offset = header->p_offset,
                                     .file_size = size,
                                     .bytes = image->file.bytes + offset,
                                     .executable = header->p_flags & PF_X,
                                     .writable = header->p_flags & PF_W,
                                 });
}

static void read_segments(struct image *image)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
        struct byte_span content = file_span(image, header.p_offset, header.p_filesz);
        if (header.p_type == PT_LOAD)
            add_segment(image, &header);
        else if (header.p_type == PT_INTERP)
            image->interpreter = string_at(content, 0);
        else if (header.p_type == PT_DYNAMIC)
            image->dynamic = content;
        else if (header.p_type == PT_GNU_EH_FRAME)
            image->eh_frame_header = header.p_vaddr;
    }
    array_sort(&image->segments, compare_segments);
}

static void read_sections(struct image *image)
{
    size_t names_index;
    GElf_Shdr header;
    if (elf_getshdrstrndx(image->elf, &names_index) != 0 ||
        !gelf_getshdr(elf_getscn(image->elf, names_index), &header))
        return;
    struct byte_span names = file_span(image, header.sh_offset, header.sh_size);
    for (size_t i = 0; gelf_getshdr(elf_getscn(image->elf, i), &header); i++) {
        const char *name = string_at(names, header.sh_name);
        struct byte_span content = file_span(image, header.sh_offset, header.sh_size);
        array_push(&image->sections,
                   (struct image_section){
                       .name = name ? name : "",
                       .address = header.sh_addr,
                       .size = header.sh_size,
                       .bytes = header.sh_type == SHT_NOBITS ? NULL : content.bytes,
                       .type = header.sh_type,
                       .link = header.sh_link,
                       .executable = header.sh_flags & SHF_EXECINSTR,
                       .compressed = header.sh_flags & SHF_COMPRESSED,
                   });
    }
}

struct byte_span image_build_id_bytes(const struct image *image)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(image->elf, &id);
    return size > 0 ? (struct byte_span){id, (size_t)size} : (struct byte_span){0};
}

char *hex_of_bytes(struct byte_span span)
{
    char *text = memory_alloc(span.size + 1, 2);
    for (size_t i = 0; i < span.size; i++)
        (void)snprintf(text + 2 * i, 3, "%02x", span.bytes[i]);
    return text;
}

static bool has_go_build_info(const struct image *image)
{
    static const char MAGIC[] = "\xff Go buildinf:";
    array_each(segment, &image->segments)
        if (segment->writable && memmem(segment->bytes, segment->file_size, MAGIC, strlen(MAGIC)))
            return true;
    return false;
}

static struct error *refuse_machine(const struct image *image)
{
    return error_new("%s is built for another machine (%s)", image->path,
                     dwelf_elf_e_machine_string(image->machine) ?: "unknown");
}

static struct error *read_headers(struct image *image)
{
    GElf_Ehdr header;
    if (elf_kind(image->elf) != ELF_K_ELF || !gelf_getehdr(image->elf, &header))
        return error_new("%s is not an ELF file", image->path);
    image->machine = header.e_machine;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return error_new("%s is a 32-bit program; only 64-bit programs can be profiled",
                         image->path);
    if (header.e_ident[EI_DATA] != ELFDATA2LSB)
        return refuse_machine(image);
    image->file.bytes = (const uint8_t *)elf_rawfile(image->elf, &image->file.size);
    if (!image->file.bytes)
        return error_new("cannot read %s: %s", image->path, elf_errmsg(-1));
    image->entry = header.e_entry;
    image->type = header.e_type;
    read_segments(image);
    read_sections(image);
    image->is_go_without_sections = !image->sections.count && has_go_build_info(image);
    struct byte_span id = image_build_id_bytes(image);
    image->build_id = id.size ? hex_of_bytes(id) : NULL;
    return NULL;
}

/* Makes an image that owns `elf` and `own_bytes`, and frees both on failure. `elf` is NULL if
 * libelf could not open the file. */
static struct error *adopt(Elf *elf, void *own_bytes, const char *path, struct image **out)
{
    struct image *image = NEW(struct image);
    image->path = memory_string(path);
    image->elf = elf;
    image->own_bytes = own_bytes;
    image->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    struct error *error =
        elf ? read_headers(image) : error_new("cannot read %s: %s", path, elf_errmsg(-1));
    if (error)
        image_close(image);
    else
        *out = image;
    return error;
}

/* The system's own files are taken to be safe. Package managers replace a file by renaming, which
 * leaves a mapping of the old one as it was. */
static bool may_be_overwritten(const char *path)
{
    return strncmp(path, "/usr/", 5) != 0 && strncmp(path, "/lib", 4) != 0;
}

/* A mapping changes when its file is overwritten in place, as by cp. So a file at risk is read into
 * memory if it is small enough, which keeps its functions and source lines readable. */
static bool needs_copy(const char *path, off_t size)
{
    return may_be_overwritten(path) && size <= MAX_COPIED_SIZE;
}

void image_read_functions_early(struct image *image)
{
    size_t count;
    if (!image->has_functions && image->origin.is_mapped && may_be_overwritten(image->path))
        image_functions(image, &count);
}

static struct error *open_file(int fd, const char *path, bool may_copy, struct image **out)
{
    AUTO_CLOSE int file = fd;
    struct stat status;
    if (fstat(file, &status) != 0)
        return error_errno("cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_new("%s is not a regular file", path);
    elf_version(EV_CURRENT);
    /* libdw writes to the section headers when it decompresses, so a mapping is private. */
    bool is_mapped = !may_copy || !needs_copy(path, status.st_size);
    Elf *elf = elf_begin(file, is_mapped ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, NULL);
    TRY(adopt(elf, NULL, path, out));
    image_note_origin(*out, file, &status, is_mapped);
    elf_cntl(elf, ELF_C_FDDONE);
    return NULL;
}

struct error *image_open_any_type(int fd, const char *path, struct image **out)
{
    return open_file(fd, path, true, out);
}

/* Fails, and closes the image, unless it is a program or a shared library. */
static struct error *require_loadable(struct image **image, bool on_this_machine)
{
    struct error *error = NULL;
    if (on_this_machine && (*image)->machine != ELF_MACHINE)
        error = refuse_machine(*image);
    else if ((*image)->type != ET_EXEC && (*image)->type != ET_DYN)
        error = error_new("%s is neither a program nor a shared library", (*image)->path);
    if (error)
        image_close(TAKE(*image));
    return error;
}

struct error *image_open(int fd, const char *path, struct image **out)
{
    return image_open_any_type(fd, path, out) ?: require_loadable(out, true);
}

struct error *image_open_any_machine(int fd, const char *path, struct image **out)
{
    return image_open_any_type(fd, path, out) ?: require_loadable(out, false);
}

struct error *image_open_briefly(int fd, const char *path, struct image **out)
{
    return open_file(fd, path, false, out) ?: require_loadable(out, true);
}

struct image *image_reopen(const struct image *image, int *fd)
{
    struct image *second = NULL;
    *fd = image_open_origin(image);
    if (*fd >= 0)
        error_free(
            adopt(elf_begin(*fd, ELF_C_READ_MMAP_PRIVATE, NULL), NULL, image->path, &second));
    return second;
}

struct error *image_open_any_bytes(const void *bytes, size_t size, const char *name,
                                   struct image **out)
{
    elf_version(EV_CURRENT);
    char *copy = memcpy(memory_alloc(size + 1, 1), bytes, size);
    return adopt(elf_memory(copy, size), copy, name, out);
}

struct error *image_open_bytes(const void *bytes, size_t size, const char *name, struct image **out)
{
    return image_open_any_bytes(bytes, size, name, out) ?: require_loadable(out, true);
}

void image_close(struct image *image)
{
    while (image) {
        struct image *debug_file = image->debug_file;
        array_free(&image->functions);
        array_free(&image->aliases);
        array_free(&image->alias_runs);
        array_free(&image->eh_frame.fdes);
        array_free(&image->eh_frame.cies);
        dwarf_cfi_end(image->cfi.eh_frame);
        dwarf_end(image->cfi.debug_frame);
        free(image->cfi.first_rows);
        array_free(&image->sections);
        array_free(&image->segments);
        image_forget_origin(image);
        elf_end(image->elf);
        array_each(bytes, &image->unpacked_sections)
            free(*bytes);
        array_free(&image->unpacked_sections);
        free(image->own_bytes);
        free(image->build_id);
        free(image->path);
        free(image);
        image = debug_file;
    }
}

const char *image_path(const struct image *image)
{
    return image->path;
}

unsigned image_machine(const struct image *image)
{
    return image->machine;
}

const char *image_build_id(struct image *image)
{
    return image->build_id;
}

link_addr image_entry(const struct image *image)
{
    return image->entry;
}

const char *image_interpreter(const struct image *image)
{
    return image->interpreter;
}

bool image_is_relocatable(const struct image *image)
{
    return image->type == ET_DYN;
}

bool image_is_program(const struct image *image)
{
    /* Older linkers do not set the flag, but give only programs an entry for debuggers. */
    uint64_t flags = 0, unused;
    image_dynamic(image, DT_FLAGS_1, 0, &flags);
    return image->type == ET_EXEC || flags & DF_1_PIE || image_dynamic(image, DT_DEBUG, 0, &unused);
}

bool image_has_same_code(const struct image *image, const struct image *other)
{
    array_each(segment, &image->segments) {
        size_t size;
        const uint8_t *bytes = image_bytes_at(other, segment->address, &size);
        if (segment->executable &&
            (!bytes || size != segment->file_size || memcmp(bytes, segment->bytes, size) != 0))
            return false;
    }
    return true;
}

bool image_is_go(const struct image *image)
{
    return image->is_go_without_sections || image_section(image, ".go.buildinfo") ||
           image_section(image, ".gopclntab") || image_section(image, ".note.go.buildid");
}

struct Elf *image_elf(const struct image *image)
{
    return image->elf;
}

const struct image_segment *image_segments(const struct image *image, size_t *count)
{
    *count = image->segments.count;
    return image->segments.items;
}

const uint8_t *image_bytes_at(const struct image *image, link_addr address, size_t *size)
{
    *size = 0;
    size_t below = array_count_up_to(&image->segments, address, address);
    if (!below)
        return NULL;
    const struct image_segment *segment = &image->segments.items[below - 1];
    uint64_t offset = address - segment->address;
    if (offset >= segment->file_size)
        return NULL;
    *size = segment->file_size - offset;
    return segment->bytes + offset;
}

const struct image_section *image_section(const struct image *image, const char *name)
{
    array_each(section, &image->sections)
        if (strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

bool section_is_plt(const struct image_section *section)
{
    return section->executable &&
           (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0);
}

bool image_in_plt(struct image *image, link_addr address)
{
    array_each(section, &image->sections)
        if (address - section->address < section->size && section_is_plt(section))
            return true;
    return false;
}
