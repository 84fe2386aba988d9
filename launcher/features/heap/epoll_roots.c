#include "launcher/features/heap/epoll_roots.h"

#include "base/memory.h"
#include "launcher/target/procfs.h"

#define DATA_FIELD " data:"

void epoll_roots_add(tid_t tid, struct block_graph *graph)
{
    AUTO_ARRAY number_list descriptors = procfs_list(tid, "fd");
    array_each(descriptor, &descriptors) {
        AUTO_FREE char *name = memory_format("fdinfo/%d", *descriptor);
        AUTO_FREE char *info = procfs_read(tid, name, NULL);
        for (char *at = info; at && (at = strstr(at, DATA_FIELD));)
            block_graph_add_root(graph, strtoull(at + strlen(DATA_FIELD), &at, 16));
    }
}
