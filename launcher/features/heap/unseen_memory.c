#include "launcher/features/heap/unseen_memory.h"

#include "launcher/target/procfs.h"
#include "report/text/units.h"

/* What allocations explain: an allocator's header for each block, so many times that for the gaps
 * between blocks, and a fixed amount for stacks, static data and the allocator's own start. */
#define BYTES_PER_BLOCK 32
#define FRAGMENTATION 3
#define FIXED_BYTES (8 << 20)

/* This takes the same short time for any process. */
static uint64_t private_bytes(tid_t tid)
{
    AUTO_FREE char *status = procfs_read(tid, "status", NULL);
    return 1024 * (procfs_field(status, "RssAnon", 10, 0) + procfs_field(status, "VmSwap", 10, 0));
}

/* The same without code, the pages that were copied from files, and the main stack: probes and
 * relocations take much of those. The kernel walks every page for it. */
static uint64_t anonymous_data_bytes(tid_t tid)
{
    AUTO_FREE char *text = procfs_read(tid, "smaps", NULL);
    uint64_t kilobytes = 0;
    bool counts = false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *space = strchr(line, ' ');
        if (space && space > line && space[-1] != ':')
            counts = strncmp(space, " rw-p", strlen(" rw-p")) == 0 && !strchr(line, '/') &&
                     !strstr(line, "[stack]");
        else if (counts)
            kilobytes += procfs_field(line, "Anonymous", 10, 0) + procfs_field(line, "Swap", 10, 0);
    }
    return 1024 * kilobytes;
}

void unseen_memory_begin(struct unseen_memory *unseen, pid_t pid)
{
    unseen->pid = pid;
    unseen->first_bytes = private_bytes(pid);
    unseen->looked_at = 0;
}

static uint64_t explained_bytes(struct heap_extent seen)
{
    return FIXED_BYTES + FRAGMENTATION * (seen.bytes + BYTES_PER_BLOCK * seen.blocks);
}

void unseen_memory_look(struct unseen_memory *unseen, tid_t tid, struct kinds *kinds)
{
    uint64_t bytes = unseen->is_watched ? private_bytes(tid) : 0;
    if (bytes <= unseen->first_bytes + explained_bytes(kinds_most(kinds)) ||
        bytes < unseen->looked_at + unseen->looked_at / 8)
        return;
    unseen->looked_at = bytes;
    bytes = anonymous_data_bytes(tid);
    if (bytes > unseen->first_bytes + unseen->growth)
        unseen->growth = bytes - unseen->first_bytes;
}

void unseen_memory_report(const struct unseen_memory *unseen, struct kinds *kinds)
{
    struct heap_extent seen = kinds_most(kinds);
    if (unseen->growth <= explained_bytes(seen))
        return;
    const struct module *program = kinds->sites.items[KIND_HEAP].code->executable;
    AUTO_FREE char *note = memory_format(
        "The memory of %s (%d) grew by at least %s, far beyond the %s that it was seen to "
        "allocate at its peak. The rest may be static data, the stacks of threads, or an allocator "
        "that is not known, which --allocator can name.",
        program ? basename(program->path) : "a process", unseen->pid,
        units_bytes(unseen->growth).text, units_bytes(seen.bytes).text);
    recording_add_note(kinds->allocators->modules->writer, note);
}
