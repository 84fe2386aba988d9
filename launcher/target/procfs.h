/* Files under /proc/TID. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/types.h"

/* As open, with O_CLOEXEC. Running out of descriptors is treated as running out of memory. */
int procfs_open(tid_t tid, const char *name, int flags);

/* Why a descriptor is to be kept. The value is how many must then be left for other uses. */
enum descriptor_use {
    DESCRIPTOR_NEEDED = 24,      /* It may not be possible to open it again. */
    DESCRIPTOR_SAVES_TIME = 512, /* It is read often. */
};

/* Whether the limit on descriptors leaves room to keep one that was just opened. Whatever is kept
 * for each process or thread must ask, since there may be any number of those. */
bool procfs_may_keep(int fd, enum descriptor_use use);

/* Fails unless the ids under /proc are those that the launcher's own system calls use. */
MUST_CHECK struct error *procfs_check_namespace(void);

/* The whole file and a NUL, allocated, or NULL. `size` may be NULL. */
char *procfs_read(tid_t tid, const char *name, size_t *size);

/* The number after "KEY:" in the text of a file such as status, or `missing`. Accepts NULL text. */
uint64_t procfs_field(const char *text, const char *key, int base, uint64_t missing);

/* The id that a thread has in its own pid namespace, from the text of its status, or `missing`.
 * Accepts NULL text. */
pid_t procfs_inner_id(const char *status, pid_t missing);

/* The letter after "State:" in the text of status. For NULL text it is X, as for a dead thread. */
char procfs_state(const char *status);

/* A number from the file stat, whose fields count from 1 as in proc(5). `fields` points at the
 * blank between the thread's name and its state. */
uint64_t procfs_stat_field(const char *fields, int wanted);

/* Where brk starts the heap, or 0 if that may not be read. */
target_addr procfs_heap_start(tid_t tid);

typedef ARRAY(int) number_list;

/* The entries of a folder such as task or fd. The caller frees them. */
number_list procfs_list(tid_t tid, const char *name);

/* How many threads the kernel allows to be alive at once, or UINT64_MAX if it does not tell. */
uint64_t procfs_thread_limit(void);

/* The process's arguments joined by spaces, allocated. */
char *procfs_command(pid_t pid);
