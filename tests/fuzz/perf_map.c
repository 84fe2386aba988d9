/* A libFuzzer target: any bytes as a perf map. */
#include <assert.h>

#include "base/cleanup.h"
#include "symbols/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const target_addr addresses[] = {0, 1, 1, 0x10, 0x1000, UINT64_MAX - 1, UINT64_MAX};
    AUTO_FCLOSE FILE *file = fmemopen((void *)bytes, size, "r");
    if (!file)
        return 0;
    struct perf_map *map = perf_map_read(file, addresses, COUNT_OF(addresses));
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        const struct perf_map_entry *entry = perf_map_find(map, addresses[i]);
        assert(!entry || (addresses[i] - entry->start < entry->size && entry->name[0]));
    }
    perf_map_free(map);
    return 0;
}
