/* One ELF file: its segments, symbols and functions. The file may be garbage; no call here trusts
 * it. Strings and bytes that are returned live as long as the image. */
#pragma once

#include "base/error.h"
#include "base/types.h"

struct image;

struct image_segment {
    link_addr address;
    uint64_t memory_size, file_offset, file_size;
    const uint8_t *bytes; /* file_size of them. */
    bool executable, writable;
};

/* A function, or a part that was split off one. Aliases are one entry. */
struct image_function {
    link_addr address;
    uint64_t size;
    const char *symbol; /* Mangled. NULL where only .eh_frame knows of it. */
    uint32_t parent;    /* Its own index, or for a .cold part, its function's. */
    /* Not entered by a call: a .cold part, even with no known parent, a PLT, a signal trampoline,
     * or code that begins with a frame already built. */
    bool fragment;
};

/* Takes over `fd`, also on failure, and keeps no descriptor open. Refuses all but 64-bit ELF for
 * this machine. Reads only the headers; everything else is read when first asked for. */
MUST_CHECK struct error *image_open(int fd, const char *path, struct image **out);

/* The same for a file held in memory, such as the vDSO. Copies the bytes. */
MUST_CHECK struct error *image_open_bytes(const void *bytes, size_t size, const char *name,
                                          struct image **out);

void image_close(struct image *image);

const char *image_path(const struct image *image);

/* In hex, or NULL. */
const char *image_build_id(struct image *image);

link_addr image_entry(const struct image *image);

/* The dynamic loader that it names, or NULL. */
const char *image_interpreter(const struct image *image);

/* The loadable segments, by address. */
const struct image_segment *image_segments(const struct image *image, size_t *count);

/* By address, with no overlaps: from the symbol tables, a debug file that is on this machine, and
 * .eh_frame. */
const struct image_function *image_functions(struct image *image, size_t *count);

/* The index of the entry that holds `address`, or NO_INDEX. Never a neighbour. */
uint32_t image_function_at(struct image *image, link_addr address);

/* The address of a defined function or object, under any of its names, or 0. Cheap for an exported
 * name: it does not build the function table. */
link_addr image_symbol(struct image *image, const char *name);

/* Whether the image needs `name` from another module. */
bool image_imports(struct image *image, const char *name);

/* Whether `address` is in a procedure linkage table. */
bool image_in_plt(struct image *image, link_addr address);
