/* Reads and writes an address space through /proc/TID/mem.
 *
 * One descriptor is opened at once and kept, since a process that makes itself undumpable can still
 * be reached through it. Where that will not do, the file of another thread is opened:
 *
 * - The launcher may trace more processes than it may have descriptors.
 * - With proc_mem.force_override=ptrace, the kernel lets a descriptor write to code only while the
 *   thread that it was opened for is traced and still in the address space. */
#pragma once

#include "base/types.h"

struct space_memory;
struct thread;

/* `tid` is any live thread in the address space. */
struct space_memory *space_memory_open(tid_t tid);
void space_memory_close(struct space_memory *memory);

/* These keep the list of threads through which the memory can be opened again. */
void space_memory_add_thread(struct space_memory *memory, const struct thread *thread);
void space_memory_remove_thread(struct space_memory *memory, const struct thread *thread);

/* False if the kernel refused access from the start. */
bool space_memory_is_readable(const struct space_memory *memory);

/* Memory that is not kept open can be written only while one of its threads is stopped. */
bool space_memory_is_kept_open(const struct space_memory *memory);

/* Reads up to the first unmapped page. Returns the number of bytes. */
size_t space_memory_read(const struct space_memory *memory, target_addr address, void *out,
                         size_t size);

/* Writes to read-only memory too. */
bool space_memory_write(struct space_memory *memory, target_addr address, const void *bytes,
                        size_t size);

/* Only through the descriptor that is kept open, so several threads may call it at once. */
bool space_memory_try_write(const struct space_memory *memory, target_addr address,
                            const void *bytes, size_t size);
