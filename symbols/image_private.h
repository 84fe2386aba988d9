/* The inside of an image, for the files of symbols/ that fill it in. */
#pragma once

#include <elf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/array.h"
#include "symbols/cfi.h"
#include "symbols/eh_frame.h"
#include "symbols/image.h"

/* What an FDE takes from its common information entry. */
struct cie {
    uint64_t offset; /* In its section. */
    uint8_t address_encoding, lsda_encoding;
    bool augmented, signal_frame;
    _Atomic enum cfi_frame
        initial_frame; /* What its own instructions set up, once cfi.c has asked. */
};

struct frame_table {
    atomic_bool read;
    ARRAY(struct cie) cies;
    ARRAY(struct fde) fdes;
};

#define FIRST_ROWS 512

/* The state of the stack at the start of this FDE, and so of any with the same instructions. */
struct first_row {
    const struct fde *fde;
    enum cfi_frame frame;
};

/* libdw's handles on the unwind tables. Each is NULL if the image has no such table. */
struct cfi_tables {
    atomic_bool has_eh_frame, has_debug_frame;
    Dwarf_CFI *eh_frame;
    Dwarf *debug_frame;
    struct first_row *first_rows; /* FIRST_ROWS of them, by hash, or NULL. Needs the lock. */
};

struct go_table {
    struct byte_span names, values, functions;
    link_addr text;
    size_t count;
    uint8_t instruction_unit, flags_offset;
};

/* Where the aliases of one function are, among those of all. */
struct alias_run {
    uint32_t function, first, count;
};

/* An image's file, as it was when it was opened. Zeroed for an image that came from memory. */
struct file_origin {
    struct stat status;
    void *live_head; /* A mapping of its own, which image_keep_bytes leaves alone. Or NULL. */
    uint64_t head_hash;
    bool is_mapped;               /* Not copied, so the image's bytes follow the file. */
    ARRAY(struct byte_span) kept; /* Where the mapping may no longer be the file's. */
};

struct image {
    char *path;
    struct Elf *elf;
    void *own_bytes;                 /* What `elf` reads, where that is not a mapped file. */
    ARRAY(void *) unpacked_sections; /* What `elf` has in place of compressed ones. */
    struct file_origin origin;
    struct byte_span file, dynamic;
    link_addr entry, eh_frame_header;
    uint16_t type;    /* ET_DYN and so on. */
    uint16_t machine; /* EM_AARCH64 and so on. */
    bool is_go_without_sections;
    bool names_only; /* Its code is never read, so it may be a debug file that has none. */
    const char *interpreter;
    char *build_id;
    ARRAY(struct image_segment) segments;
    ARRAY(struct image_section) sections;

    /* The parts that are read on first use, each behind its flag. */
    pthread_mutex_t lock;
    atomic_bool has_debug_file, has_functions, has_go_table, has_digest;
    struct image_digest digest;
    bool asked_server;
    struct go_table go_table;
    struct image *debug_file;
    struct frame_table eh_frame;
    struct cfi_tables cfi;
    ARRAY(struct image_function) functions;
    ARRAY(const char *) aliases;
    ARRAY(struct alias_run) alias_runs; /* By function. */
};

/* Runs `read` unless it has run before. It may ask for other parts. */
static inline void image_read_once(struct image *image, atomic_bool *done,
                                   void (*read)(struct image *))
{
    if (atomic_load_explicit(done, memory_order_acquire))
        return;
    pthread_mutex_lock(&image->lock);
    if (!*done) {
        read(image);
        *done = true;
    }
    pthread_mutex_unlock(&image->lock);
}

/* The string at `offset`, or NULL if it does not end inside `strings`. */
static inline const char *string_at(struct byte_span strings, uint64_t offset)
{
    if (!strings.bytes || offset >= strings.size)
        return NULL;
    const uint8_t *start = strings.bytes + offset;
    bool ends = strings.bytes[strings.size - 1] == 0 || memchr(start, 0, strings.size - offset);
    return ends ? (const char *)start : NULL;
}

static inline struct byte_span section_span(const struct image_section *section)
{
    return section && section->bytes ? (struct byte_span){section->bytes, section->size}
                                     : (struct byte_span){0};
}

/* Gives the functions that have no name theirs from a debug file that came late. */
void image_name_functions(struct image *image);

void image_note_origin(struct image *image, int fd, const struct stat *status, bool is_mapped);
void image_forget_origin(struct image *image);

/* Makes these bytes of the image, which stay where they are, safe from a change to its file. */
void image_keep_bytes(struct image *image, struct byte_span span);

/* A descriptor of the image's file, or -1 if its path no longer leads to the same bytes. */
int image_open_origin(const struct image *image);

/* A second image of the same file, or NULL. Its libelf handle still has `fd`, which the caller
 * closes. */
struct image *image_reopen(const struct image *image, int *fd);

/* Empty if it has none. */
struct byte_span image_build_id_bytes(const struct image *image);

/* Opens a file of debug information, which may be of any ELF type. Frees `path`, and accepts NULL.
 */
struct image *debug_file_open(char *path);

/* Where the file with this build id is installed, if it is. */
char *debug_file_path_of_id(struct byte_span id);

/* The path of its copy from a debuginfod server, or NULL. */
char *debug_file_download(struct byte_span id);

/* For debug files, which may be of any machine and any type: dwz writes a relocatable one. */
MUST_CHECK struct error *image_open_any_type(int fd, const char *path, struct image **out);
MUST_CHECK struct error *image_open_any_bytes(const void *bytes, size_t size, const char *name,
                                              struct image **out);

/* Allocated. */
char *hex_of_bytes(struct byte_span span);

bool section_is_plt(const struct image_section *section);

/* From the address that a dynamic entry holds to the end of its segment. */
struct byte_span image_dynamic_span(const struct image *image, int64_t tag);

/* The tables are numbered from 0, the cheapest first. Some may be empty. False past the last. */
bool image_symbol_table(struct image *image, size_t number, struct symbol_table *out);

/* False past the table's end. */
bool symbol_table_read(const struct symbol_table *table, size_t index, struct image_name *out);
