#include "report/profile/module_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "symbols/symbol_files.h"

int recorded_file_open(const struct profile *profile, const char *path, bool *changed)
{
    /* The kind of file is checked first, because merely opening a device can act on it. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    *changed = clock_ns_of(status.st_mtim) > profile->run.started_unix_ns;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

struct image *module_open_binary(const struct profile *profile, const struct profile_module *module,
                                 const char **why_not)
{
    bool changed = false;
    int fd = module->anonymous ? -1 : recorded_file_open(profile, module->path, &changed);
    *why_not = "its binary is not on this machine";
    if (fd < 0)
        return NULL;
    *why_not = "its binary has changed since the recording";
    struct image *image = NULL;
    struct error *error = image_open_any_machine(fd, module->path, &image);
    if (error) {
        error_free(error);
        return NULL;
    }
    const char *build_id = image_build_id(image);
    if (module->build_id ? build_id && !strcmp(build_id, module->build_id) : !changed)
        return image;
    image_close(image);
    return NULL;
}

struct image *module_open_names(const struct profile *profile, const struct profile_module *module)
{
    const char *id = module->build_id, *why_not;
    struct image *image = id && profile->symbols ? symbol_files_open(profile->symbols, id) : NULL;
    if (image)
        return image;
    image = module_open_binary(profile, module, &why_not);
    if (image && symbol_files_has_names(image))
        return image;
    image_close(image);
    return id ? symbol_files_open_installed(id) : NULL;
}
