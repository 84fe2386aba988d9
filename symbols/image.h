/* One ELF file: its segments, symbols and functions. The file may be garbage; no call here trusts
 * it. Strings and bytes that are returned live as long as the image. Several threads may call at
 * once. */
#pragma once

#include "base/error.h"
#include "base/types.h"
#include "symbols/naming.h"

/* How many bytes at the start of a file are compared to tell one build from another. They hold the
 * sizes of its segments and, as a rule, its build id. */
#define IMAGE_HEAD_SIZE 1024

struct Elf;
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
     * a program's first instruction, a bare label, or code that begins with a frame already built.
     */
    bool fragment;
    /* Nothing states its size, so it is taken to reach the next symbol. But the file lacks the
     * names of its static functions, so some of that code may be theirs. */
    bool may_end_sooner;
};

struct image_section {
    const char *name;
    link_addr address; /* 0 if it is not loaded. */
    uint64_t size;
    const uint8_t *bytes; /* As stored, so maybe compressed. NULL if the file has none for it. */
    uint32_t type, link;  /* sh_type and sh_link. */
    bool executable, compressed;
};

struct byte_span {
    const uint8_t *bytes;
    size_t size;
};

struct symbol_table {
    struct byte_span symbols, strings, versions;
    bool exported;
};

/* One name of a symbol table. */
struct image_name {
    const char *name;
    link_addr address;  /* 0 if it is not defined here. */
    link_addr stand_in; /* For an import: the PLT entry that is its address everywhere, or 0. */
    uint64_t size;
    uint8_t type; /* STT_FUNC and so on. */
    bool defined, local;
    bool exported; /* From the dynamic symbol table. */
    bool obsolete; /* A version that new programs cannot link with. */
};

/* Takes over `fd`, also on failure, and keeps no descriptor open. Refuses all but 64-bit ELF for
 * this machine. Reads only the headers; everything else is read when first asked for. */
MUST_CHECK struct error *image_open(int fd, const char *path, struct image **out);

/* The same for a file that a recording names, which may be for another machine. Its names, lines
 * and bytes can be read, but not its frames or the places of its arguments. */
MUST_CHECK struct error *image_open_any_machine(int fd, const char *path, struct image **out);

/* As image_open, for a look at its headers: the file is not copied in case it is overwritten later.
 */
MUST_CHECK struct error *image_open_briefly(int fd, const char *path, struct image **out);

/* As image_open, for a file held in memory, such as the vDSO. Copies the bytes. */
MUST_CHECK struct error *image_open_bytes(const void *bytes, size_t size, const char *name,
                                          struct image **out);

void image_close(struct image *image);

const char *image_path(const struct image *image);

/* Its e_machine. */
unsigned image_machine(const struct image *image);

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

/* Reads the functions now, if their file is one that the user may overwrite and too large to have
 * been copied. A file that is overwritten before they are read has none. */
void image_read_functions_early(struct image *image);

/* The symbol and the aliases of an entry, by its index. */
struct function_names image_function_names(struct image *image, uint32_t function);

/* The index of the entry that holds `address`, or NO_INDEX. Never a neighbour. */
uint32_t image_function_at(struct image *image, link_addr address);

/* The entry itself, or NULL. */
static inline const struct image_function *image_function_holding(struct image *image,
                                                                  link_addr address)
{
    uint32_t index = image_function_at(image, address);
    return index == NO_INDEX ? NULL : &image_functions(image, &(size_t){0})[index];
}

/* The address of a defined function or object, under any of its names, or 0. Cheap for an exported
 * name: it does not build the function table. */
link_addr image_symbol(struct image *image, const char *name);

/* The same among the exported names alone. A name that is not there costs no search of a full
 * symbol table or a debug file. */
link_addr image_export(struct image *image, const char *name);

/* Whether the image needs `name` from another module. */
bool image_imports(struct image *image, const char *name);

/* Whether `address` is in a procedure linkage table. */
bool image_in_plt(struct image *image, link_addr address);

/* The file's bytes from `address` to the end of its segment, and how many they are, or NULL. */
const uint8_t *image_bytes_at(const struct image *image, link_addr address, size_t *size);

/* The first section called `name`, or NULL. */
const struct image_section *image_section(const struct image *image, const char *name);

/* Steps through all names of all symbol tables, with aliases and repeats. Start with a zeroed
 * iterator. Returns false at the end. */
struct image_name_iterator {
    struct symbol_table table;
    size_t next_table, index;
};
bool image_next_name(struct image *image, struct image_name_iterator *iterator,
                     struct image_name *out);

/* The same for the dynamic symbol table alone. The others may be a debug file's, slow to find. */
bool image_next_export(struct image *image, struct image_name_iterator *iterator,
                       struct image_name *out);

/* The value of the `nth` dynamic entry with this DT_ tag, counted from 0. False if there is none.
 */
bool image_dynamic(const struct image *image, int64_t tag, size_t nth, uint64_t *value);

/* The same for a tag that holds a string (DT_NEEDED, DT_SONAME, DT_RUNPATH, DT_RPATH), or NULL. */
const char *image_dynamic_string(const struct image *image, int64_t tag, size_t nth);

/* Whether it can be loaded at any address. */
bool image_is_relocatable(const struct image *image);

/* Whether it was linked as a program, and not as a library that can also be run. */
bool image_is_program(const struct image *image);

/* Whether its file started with these bytes when it was opened. */
bool image_has_head(const struct image *image, const uint8_t head[IMAGE_HEAD_SIZE]);

/* Whether their executable segments are equal. */
bool image_has_same_code(const struct image *image, const struct image *other);

/* A hash of the bytes of all its segments. */
struct image_digest {
    uint64_t words[2];
} image_digest(struct image *image);

/* After much of it has been read: gives back the memory that its file can fill again. */
void image_drop_pages(struct image *image);

/* Whether the image's bytes may no longer be those that it was opened with. */
bool image_was_overwritten(const struct image *image);

/* Whether it holds the Go runtime. */
bool image_is_go(const struct image *image);

/* libelf's handle, which is for one thread at a time. */
struct Elf *image_elf(const struct image *image);

/* The separate debug file that is on this machine and belongs to this very build, or NULL. */
struct image *image_debug_file(struct image *image);

/* Whether it lacks a debug file, and the user has named a debuginfod server that was not asked. */
bool image_may_fetch_debug_file(struct image *image);

/* Asks the debuginfod server for the debug file, if image_may_fetch_debug_file is true. That can
 * take long. Functions keep their indices, and may gain names. No other thread may use the image
 * meanwhile. */
void image_fetch_debug_file(struct image *image);
