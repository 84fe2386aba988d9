/* The GS base leads to a thread's ring, so this machine has no directory. */
#include "arch/ring_directory.h"

struct ring_directory *ring_directory_open(target_addr address, memory_writer *write, void *context)
{
    (void)address, (void)write, (void)context;
    return NULL;
}

void ring_directory_close(struct ring_directory *directory)
{
    (void)directory;
}

target_addr ring_directory_address(const struct ring_directory *directory)
{
    (void)directory;
    return 0;
}

void ring_directory_remove(struct ring_directory *directory, struct stop_history *thread)
{
    (void)directory, (void)thread;
}

bool ring_directory_lend(struct ring_directory *directory, struct stop_history *parent)
{
    (void)directory, (void)parent;
    return false;
}

bool ring_directory_has_missed(const struct ring_directory *directory)
{
    (void)directory;
    return false;
}

void ring_directory_set_miss_flag(struct ring_directory *directory, target_addr flag)
{
    (void)directory, (void)flag;
}
