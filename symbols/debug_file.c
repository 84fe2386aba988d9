/* Finds an image's separate debug file, where gdb would look. */
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <lzma.h>
#include <zlib.h>

#include "base/memory.h"
#include "symbols/image_private.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_MINI_DEBUG_SIZE (UINT64_C(256) << 20)

/* Frees `path`. The open must not block, since the file's name comes from the image. */
static struct image *open_candidate(char *path)
{
    struct image *candidate = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0)
        error_free(image_open(fd, path, &candidate));
    free(path);
    return candidate;
}

static bool belongs_to(const struct image *candidate, const struct image *image, GElf_Word checksum)
{
    if (image->build_id)
        return candidate->build_id && strcmp(candidate->build_id, image->build_id) == 0;
    return crc32_z(0, candidate->file.bytes, candidate->file.size) == checksum;
}

static bool try_path(struct image *image, GElf_Word checksum, char *path)
{
    struct image *candidate = open_candidate(path);
    if (candidate && image_section(candidate, ".symtab") && belongs_to(candidate, image, checksum))
        image->debug_file = candidate;
    else
        image_close(candidate);
    return image->debug_file;
}

static bool find_by_build_id(struct image *image)
{
    const char *id = image->build_id;
    return id &&
           try_path(image, 0, memory_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
}

static bool find_by_link(struct image *image)
{
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(image->elf, &checksum);
    if (!name || strchr(name, '/'))
        return false;
    const char *path = image->path;
    int folder = (int)(basename(path) - path);
    return try_path(image, checksum, memory_format("%.*s%s", folder, path, name)) ||
           try_path(image, checksum, memory_format("%.*s.debug/%s", folder, path, name)) ||
           try_path(image, checksum, memory_format(DEBUG_ROOT "%.*s%s", folder, path, name));
}

/* .gnu_debugdata is an xz-compressed ELF file with the symbols that were stripped. */
static void unpack_mini_debug_info(struct image *image)
{
    struct byte_span packed = section_span(image_section(image, ".gnu_debugdata"));
    lzma_ret status = packed.size ? LZMA_BUF_ERROR : LZMA_DATA_ERROR;
    for (size_t room = 16 * packed.size; status == LZMA_BUF_ERROR && room <= MAX_MINI_DEBUG_SIZE;
         room *= 4) {
        AUTO_FREE uint8_t *bytes = memory_alloc(room, 1);
        uint64_t memory_limit = MAX_MINI_DEBUG_SIZE;
        size_t used = 0, size = 0;
        status = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.bytes, &used, packed.size,
                                           bytes, &size, room);
        if (status == LZMA_OK)
            error_free(image_open_bytes(bytes, size, image->path, &image->debug_file));
    }
}

static void find_debug_file(struct image *image)
{
    if (!find_by_build_id(image) && !find_by_link(image))
        unpack_mini_debug_info(image);
}

struct image *image_debug_file(struct image *image)
{
    image_read_once(image, &image->has_debug_file, find_debug_file);
    return image->debug_file;
}

bool image_may_fetch_debug_file(struct image *image)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && servers[0] && image->build_id && !image->asked_server &&
           !image_section(image, ".debug_info") && !image_debug_file(image);
}

/* libdw loads libdebuginfod, and with it a whole HTTP client, only when it is needed. */
static char *download(struct image *image)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(image->elf, &id);
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_module(session, image->path, 0, 1) : NULL;
    AUTO_FREE char *name = NULL;
    AUTO_CLOSE int fd = -1;
    if (module && dwfl_module_report_build_id(module, id, (size_t)size, 0) == 0)
        fd = dwfl_standard_find_debuginfo(module, NULL, image->path, 0, NULL, NULL, 0, &name);
    dwfl_end(session);
    AUTO_FREE char *link = memory_format("/proc/self/fd/%d", fd);
    return realpath(link, NULL);
}

void image_fetch_debug_file(struct image *image)
{
    if (!image_may_fetch_debug_file(image))
        return;
    image->asked_server = true;
    char *path = download(image);
    if (path && try_path(image, 0, path) && image->has_functions)
        image_name_functions(image);
}
