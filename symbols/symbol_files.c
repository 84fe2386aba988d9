#include "symbols/symbol_files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>

#include "base/cleanup.h"
#include "symbols/image_private.h"

/* Reads only the headers: a folder may hold a whole build. */
static char *build_id_of(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const void *id;
    ssize_t size = elf && elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    char *hex = size > 0 ? hex_of_bytes((struct byte_span){id, (size_t)size}) : NULL;
    elf_end(elf);
    return hex;
}

struct error *symbol_files_add(struct symbol_files *files, const char *path)
{
    FTS *walk = access(path, R_OK) == 0
                    ? fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL)
                    : NULL;
    if (!walk)
        return error_errno("cannot read %s", path);
    elf_version(EV_CURRENT);
    size_t before = files->files.count;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        char *id = entry->fts_info == FTS_F ? build_id_of(entry->fts_path) : NULL;
        if (id)
            array_push(&files->files, (struct symbol_file){id, memory_string(entry->fts_path)});
    }
    fts_close(walk);
    return files->files.count > before ? NULL
                                       : error_new("%s holds no ELF file with a build id", path);
}

void symbol_files_free(struct symbol_files *files)
{
    array_each(file, &files->files) {
        free(file->build_id);
        free(file->path);
    }
    array_free(&files->files);
}

bool symbol_files_has_names(struct image *image)
{
    return image_section(image, ".symtab") || image_debug_file(image);
}

/* Frees `path`, and accepts NULL. */
static struct image *open_for_names(char *path, const char *build_id)
{
    struct image *image = debug_file_open(path);
    if (!image || !image->build_id || strcmp(image->build_id, build_id) != 0 ||
        !symbol_files_has_names(image)) {
        image_close(image);
        return NULL;
    }
    image->names_only = true;
    return image;
}

struct image *symbol_files_open(const struct symbol_files *files, const char *build_id)
{
    struct image *best = NULL;
    array_each(file, &files->files) {
        if (strcmp(file->build_id, build_id) != 0 || (best && image_section(best, ".debug_info")))
            continue;
        struct image *image = open_for_names(memory_string(file->path), build_id);
        if (image) {
            image_close(best);
            best = image;
        }
    }
    return best;
}

struct image *symbol_files_open_installed(const char *build_id)
{
    AUTO_ARRAY byte_array bytes = {0};
    for (const char *at = build_id; at[0] && at[1]; at += 2)
        array_push(&bytes, (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16));
    struct byte_span id = {bytes.items, bytes.count};
    if (!id.size)
        return NULL;
    return open_for_names(debug_file_path_of_id(id), build_id)
               ?: open_for_names(debug_file_download(id), build_id);
}
