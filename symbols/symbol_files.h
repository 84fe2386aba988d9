/* Finds a file with the names and lines of a build, when all that is known of it is its build id.
 * The file may be a whole binary, or only its debug information. */
#pragma once

#include "base/array.h"
#include "symbols/image.h"

struct symbol_file {
    char *build_id, *path;
};

/* The ELF files that the user has pointed to. A zeroed one is empty. */
struct symbol_files {
    ARRAY(struct symbol_file) files;
};

/* Adds a file, or all that are in a folder and below it. Fails if none has a build id. */
MUST_CHECK struct error *symbol_files_add(struct symbol_files *files, const char *path);

void symbol_files_free(struct symbol_files *files);

/* The best of them for a build id in hex, or NULL if none has more names than a stripped file. */
struct image *symbol_files_open(const struct symbol_files *files, const char *build_id);

/* The same from the system's debug folder, or else from a debuginfod server if one is named. */
struct image *symbol_files_open_installed(const char *build_id);

/* Whether the image or its debug file has the names of functions that it does not export. */
bool symbol_files_has_names(struct image *image);
