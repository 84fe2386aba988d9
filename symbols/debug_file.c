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

/* The open must not block, since the file's name comes from an image. */
struct image *debug_file_open(char *path)
{
    struct image *candidate = NULL;
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (fd >= 0)
        error_free(image_open_any_type(fd, path, &candidate));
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
    struct image *candidate = debug_file_open(path);
    if (candidate && image_section(candidate, ".symtab") && belongs_to(candidate, image, checksum))
        image->debug_file = candidate;
    else
        image_close(candidate);
    return image->debug_file;
}

char *debug_file_path_of_id(struct byte_span id)
{
    AUTO_FREE char *hex = hex_of_bytes(id);
    return id.size ? memory_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2) : NULL;
}

static bool find_by_build_id(struct image *image)
{
    return try_path(image, 0, debug_file_path_of_id(image_build_id_bytes(image)));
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
            error_free(image_open_any_bytes(bytes, size, image->path, &image->debug_file));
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

static bool has_servers(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && servers[0];
}

bool image_may_fetch_debug_file(struct image *image)
{
    return has_servers() && image->build_id && !image->asked_server &&
           !image_was_overwritten(image) && !image_section(image, ".debug_info") &&
           !image_debug_file(image);
}

/* libdw loads libdebuginfod, and with it a whole HTTP client, only when it is needed. */
char *debug_file_download(struct byte_span id)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    Dwfl *session = has_servers() ? dwfl_begin(&callbacks) : NULL;
    Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, 1) : NULL;
    AUTO_FREE char *name = NULL;
    AUTO_CLOSE int fd = -1;
    if (module && dwfl_module_report_build_id(module, id.bytes, id.size, 0) == 0)
        fd = dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &name);
    dwfl_end(session);
    AUTO_FREE char *link = memory_format("/proc/self/fd/%d", fd);
    return realpath(link, NULL);
}

void image_fetch_debug_file(struct image *image)
{
    if (!image_may_fetch_debug_file(image))
        return;
    image->asked_server = true;
    char *path = debug_file_download(image_build_id_bytes(image));
    if (path && try_path(image, 0, path) && image->has_functions)
        image_name_functions(image);
}
