/* An address space: its memory, and what the kernel says is mapped in it. Threads share one, and so
 * do a vfork child and its parent. */
#pragma once

#include "arch/ring_directory.h"
#include "launcher/target/contexts.h"
#include "launcher/target/maps.h"
#include "launcher/target/space_memory.h"

/* Where a module lists the restartable sequences of its code. */
struct rseq_table {
    struct address_range code, descriptors;
};

struct space {
    unsigned users; /* Its processes, and whoever else must keep it open. */
    struct space_memory *memory;
    map_list maps;                        /* All of /proc/PID/maps, as last read. */
    struct address_range vdso;            /* Empty if it has none. */
    ARRAY(struct rseq_table) rseq_tables; /* Filled in by whoever reads its modules. */
    struct saved_contexts contexts;
    struct ring_directory *directory; /* NULL if it has none. */
};

/* `tid` is any live thread in it, here and below. Its maps have not been read yet. */
struct space *space_open(tid_t tid);

/* The space of a fork child. */
struct space *space_copy(const struct space *parent, tid_t tid);

/* Gives up one use. The last one frees it. */
void space_release(struct space *space);

/* Its ring directory is now at `address`, and empty. With 0, it has none. */
void space_set_directory(struct space *space, target_addr address);

/* Reads `maps` again. If the thread is gone or may not be read, they stay and this returns false.
 */
bool space_read_maps(struct space *space, tid_t tid);

/* The same, by maps_read_up_to. */
bool space_read_maps_up_to(struct space *space, tid_t tid, target_addr last,
                           target_addr *kept_from);

/* False unless all the bytes can be read. */
bool space_read(const struct space *space, target_addr address, void *out, size_t size);

/* The same as a memory_reader, whose context is a struct space. */
bool space_reader(void *space, target_addr address, void *out, size_t size);

/* Whether the program itself could read this byte. space_read also gets past PROT_NONE, but it is
 * the only test left once a process has made itself undumpable. */
bool space_lets_program_read(const struct space *space, tid_t tid, target_addr address);

/* Reads up to the first unmapped page. Returns the number of bytes. */
size_t space_read_some(const struct space *space, target_addr address, void *out, size_t size);

/* Writes to read-only memory too. */
bool space_write(const struct space *space, target_addr address, const void *bytes, size_t size);
