#include "report/tui/follower.h"

#include "base/memory.h"

#define PERIOD_NS NS_PER_S

/* The launcher writes once a second, but may be late. */
#define LIVE_FOR_NS (3 * NS_PER_S)

struct snapshot *snapshot_hold(struct snapshot *snapshot)
{
    snapshot->holders++;
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (!snapshot || --snapshot->holders)
        return;
    profile_free(snapshot->profile);
    profile_free(snapshot->not_inlined);
    free(snapshot);
}

static struct error *take_snapshot(struct profile_loader *loader, struct snapshot **out)
{
    struct snapshot *snapshot = snapshot_hold(NEW(struct snapshot));
    snapshot->may_grow = profile_loader_may_grow(loader);
    struct error *error = profile_loader_take(loader, &snapshot->profile, &snapshot->not_inlined);
    if (error)
        snapshot_release(TAKE(snapshot));
    *out = snapshot;
    return error;
}

struct error *follower_open(struct follower *follower, const char *const *paths, size_t path_count,
                            const struct profile_filter *filter)
{
    *follower = (struct follower){.due_ns = clock_now_ns() + PERIOD_NS};
    TRY(profile_loader_open(paths, path_count, filter, &follower->loader));
    return take_snapshot(follower->loader, &follower->latest);
}

static void read_more(void *context)
{
    struct follower *follower = context;
    bool grew;
    follower->next_failure = profile_loader_read_more(follower->loader, &grew);
    if (grew && !follower->next_failure)
        follower->next_failure = take_snapshot(follower->loader, &follower->next);
}

int follower_update(struct follower *follower, int wake_fd)
{
    uint64_t now_ns = clock_now_ns();
    if (follower->is_paused)
        return -1;
    if (job_collect(&follower->job)) {
        follower->failure = TAKE(follower->next_failure);
        if (follower->next) {
            snapshot_release(follower->latest);
            follower->latest = TAKE(follower->next);
            follower->live_until_ns = now_ns + LIVE_FOR_NS;
        }
    }
    if (follower->job.is_busy || follower->failure || !follower->latest->may_grow)
        return -1;
    if (now_ns < follower->due_ns)
        return (int)((follower->due_ns - now_ns) / NS_PER_MS + 1);
    follower->due_ns = now_ns + PERIOD_NS;
    job_start(&follower->job, read_more, follower, wake_fd);
    return -1;
}

bool follower_is_live(const struct follower *follower)
{
    return follower->latest->may_grow && !follower->failure &&
           clock_now_ns() < follower->live_until_ns;
}

void follower_free(struct follower *follower)
{
    job_wait(&follower->job);
    snapshot_release(follower->next);
    snapshot_release(follower->latest);
    error_free(follower->next_failure);
    error_free(follower->failure);
    profile_loader_free(follower->loader);
}
