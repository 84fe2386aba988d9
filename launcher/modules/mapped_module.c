#include "launcher/modules/mapped_module.h"

#include <sys/stat.h>

#include "launcher/modules/ptrace_users.h"
#include "launcher/target/arena_file.h"
#include "launcher/target/mapped_file.h"
#include "symbols/loaded_image.h"

struct loaded_file {
    struct space *space;
    uint64_t inode;
};

/* A segment_reader. */
static bool read_segment(void *context, target_addr address, uint64_t offset, void *out,
                         size_t size)
{
    const struct loaded_file *file = context;
    const struct map *map = maps_find(&file->space->maps, address);
    return map && map->inode == file->inode && map->offset + (address - map->start) == offset &&
           space_read(file->space, address, out, size);
}

/* Where the file of `map` has its first byte, or 0. */
static target_addr find_start(const struct code_map *code, const struct map *map)
{
    for (size_t i = (size_t)(map - code->space->maps.items) + 1; i--;)
        if (code->space->maps.items[i].inode == map->inode && !code->space->maps.items[i].offset)
            return code->space->maps.items[i].start;
    return 0;
}

/* Until the probes of a killed launcher are removed, code in memory is not the module's own. */
static bool may_hold_foreign_probes(const struct code_map *code)
{
    array_each(map, &code->space->maps)
        if (!code->has_own_arena && strcmp(map->path, ARENA_PATH) == 0)
            return true;
    return false;
}

/* A library that was only installed again has its whole symbol table at the old path. */
static struct image *prefer_same_build(struct image *loaded, tid_t tid)
{
    const char *path = image_path(loaded), *id = image_build_id(loaded);
    int fd = id ? mapped_file_open_path(path, tid) : -1;
    struct image *installed = NULL;
    if (fd >= 0)
        error_free(image_open(fd, path, &installed));
    bool is_same = installed && strcmp(image_build_id(installed) ?: "", id) == 0 &&
                   image_has_same_code(installed, loaded);
    image_close(is_same ? loaded : installed);
    return is_same ? installed : loaded;
}

static struct module *open_from_memory(struct code_map *code, const struct map *map, tid_t tid,
                                       const char *path)
{
    /* A module that is known already may have probes in it by now. */
    const struct mapping *before = code_map_find(code, map->start);
    if (before && before->module && before->inode == map->inode && !before->undecided)
        return before->module;

    uint8_t head[IMAGE_HEAD_SIZE];
    target_addr start = map->shared ? 0 : find_start(code, map);
    if (!start || !space_read(code->space, start, head, sizeof head))
        return NULL;
    struct module_key key = {.inode = map->inode,
                             .head_hash = XXH3_64bits(head, sizeof head),
                             .is_provisional = may_hold_foreign_probes(code)};
    struct module *module = modules_find(code->modules, &key);
    if (module)
        return module;

    AUTO_ARRAY byte_array bytes =
        loaded_image_read(read_segment, &(struct loaded_file){code->space, map->inode}, start);
    struct image *image = NULL;
    if (bytes.count)
        error_free(image_open_bytes(bytes.items, bytes.count, path, &image));
    return image ? modules_add(code->modules, &key, prefer_same_build(image, tid)) : NULL;
}

struct module *mapped_module_open(struct code_map *code, const struct map *map, tid_t tid)
{
    if (strcmp(map->path, "[vdso]") == 0) {
        size_t size = map->end - map->start;
        AUTO_FREE void *bytes = memory_alloc(size, 1);
        return space_read(code->space, map->start, bytes, size)
                   ? modules_open_bytes(code->modules, bytes, size, map->path)
                   : NULL;
    }
    /* Even reading a device's memory can act on it. */
    bool is_device = strncmp(map->path, "/dev/", 5) == 0 && strncmp(map->path, "/dev/shm/", 9) != 0;
    if (!map->inode || map->path[0] != '/' || is_device)
        return NULL;
    struct mapped_file file = mapped_file_open(map, tid);
    AUTO_FREE char *path = file.path;
    return file.fd >= 0 ? modules_open(code->modules, file.fd, path)
                        : open_from_memory(code, map, tid, path);
}

bool mapped_module_was_replaced(struct code_map *code, const struct mapping *mapping)
{
    /* Where there are probes, the loader tells of each library that goes. */
    const struct module *module = mapping->module;
    if (code->follows_loader || !mapping->loaded || !module->key.device ||
        module == code->executable)
        return false;
    size_t count;
    const struct image_segment *first = image_segments(module->image, &count);
    uint8_t head[IMAGE_HEAD_SIZE];
    return !first->file_offset && !first->writable &&
           space_read(code->space, first->address + mapping->bias, head, sizeof head) &&
           !image_has_head(module->image, head);
}

static struct module *find_kernel_executable(const struct code_map *code, tid_t tid)
{
    AUTO_FREE char *link = memory_format("/proc/%d/exe", tid);
    struct stat status;
    if (stat(link, &status) != 0)
        return NULL;
    /* A module that was read from memory has no device. */
    array_each(mapping, &code->mappings)
        if (mapping->module && mapping->module->key.inode == status.st_ino &&
            (mapping->module->key.device ?: status.st_dev) == status.st_dev)
            return mapping->module;
    return NULL;
}

static void settle_on(struct code_map *code, struct module *program)
{
    code->executable = program;
    program->is_executable = true;
    program->may_use_ptrace = ptrace_users_include_executable(program->image);
    code->may_use_ptrace |= program->may_use_ptrace;
}

void mapped_module_find_program(struct code_map *code, tid_t tid)
{
    if (code->executable && code->executable->is_executable)
        return;
    if (!code->executable)
        code->executable = find_kernel_executable(code, tid);
    if (!code->executable)
        return;
    struct image *image = code->executable->image;
    if (image_is_program(image) || !image_symbol(image, "_dl_debug_state")) {
        settle_on(code, code->executable);
        return;
    }
    array_each(mapping, &code->mappings)
        if (mapping->module && image_is_program(mapping->module->image)) {
            settle_on(code, mapping->module);
            return;
        }
}
