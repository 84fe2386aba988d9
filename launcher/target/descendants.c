#include "launcher/target/descendants.h"

#include <unistd.h>

#include "base/cleanup.h"
#include "base/index_map.h"
#include "base/sort.h"

struct kinship {
    uint64_t parent;
    pid_t child;
};

number_list descendants_of(const number_list *roots)
{
    AUTO_ARRAY number_list pids = procfs_list(getpid(), "..");
    AUTO_ARRAY ARRAY(struct kinship) all = {0};
    array_each(pid, &pids) {
        AUTO_FREE char *status = *pid > 0 ? procfs_read(*pid, "status", NULL) : NULL;
        if (status && *pid != getpid())
            array_push(&all, (struct kinship){procfs_field(status, "PPid", 10, 0), *pid});
    }
    array_sort_by_key(&all);

    CLEANUP(index_map_free) struct index_map met = {0};
    AUTO_ARRAY number_list family = {0};
    array_each(root, roots) {
        index_map_intern(&met, (struct index_key){.a = (uint64_t)*root}, family.count);
        array_push(&family, *root);
    }
    number_list found = {0};
    for (size_t i = 0; i < family.count; i++) {
        uint64_t wanted = (uint64_t)family.items[i];
        for (size_t at = array_count_up_to(&all, parent, wanted - 1);
             at < all.count && all.items[at].parent == wanted; at++) {
            pid_t child = all.items[at].child;
            if (index_map_intern(&met, (struct index_key){.a = (uint64_t)child}, family.count) <
                family.count)
                continue;
            array_push(&family, child);
            array_push(&found, child);
        }
    }
    return found;
}
