#include "report/profile/locks.h"

#include <inttypes.h>

#include "base/index_map.h"
#include "report/profile/waiting.h"
#include "symbols/demangle.h"

static int compare_holdings(const void *left, const void *right)
{
    const struct lock_holding *a = left, *b = right;
    return COMPARE(b->lock_ns, a->lock_ns)           ?:
           COMPARE(a->lock_number, b->lock_number)   ?:
           COMPARE(b->ns, a->ns) ?: COMPARE(a->lock, b->lock);
}

lock_holding_list locks_holdings(const struct profile *profile)
{
    lock_holding_list holdings = {0};
    AUTO_FREE uint64_t *sums = memory_alloc(profile->lock_waits.count, sizeof *sums);
    CLEANUP(index_map_free) struct index_map locks = {0};
    CLEANUP(index_map_free) struct index_map known = {0};
    array_each(wait, &profile->lock_waits) {
        uint32_t process = profile->threads.items[wait->thread].process;
        uint32_t lock = index_map_intern(
            &locks,
            (struct index_key){process, wait->address, index_map_text(&locks, wait->symbol)},
            (size_t)(wait - profile->lock_waits.items));
        uint32_t function = wait->holder == NO_INDEX || wait->frame == NO_INDEX
                                ? NO_INDEX
                                : waiting_program_function(profile, wait->holder, wait->frame);
        uint32_t index = index_map_intern(&known, (struct index_key){lock, wait->holder, function},
                                          holdings.count);
        if (index == holdings.count)
            array_push(&holdings, (struct lock_holding){wait, process, lock, .holder = wait->holder,
                                                        .function = function});
        holdings.items[index].ns += wait->ns;
        sums[lock] += wait->ns;
    }
    array_each(holding, &holdings)
        holding->lock_ns = sums[holding->lock_number];
    array_sort(&holdings, compare_holdings);
    return holdings;
}

char *locks_name(const struct lock_wait_record *lock)
{
    if (!lock->symbol)
        return NULL;
    AUTO_FREE char *name = demangle(lock->symbol);
    return lock->offset ? memory_format("%s+0x%" PRIx64, name, lock->offset) : TAKE(name);
}
