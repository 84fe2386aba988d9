/* Keeps a profile up to date with a recording that is still being written. */
#pragma once

#include "report/profile/profile.h"
#include "report/tui/job.h"

/* The recording as it was at one moment. It never changes, so any thread may read it. Only the
 * thread that draws may hold and release it. */
struct snapshot {
    struct profile *profile, *not_inlined;
    bool may_grow;
    unsigned holders;
};

struct snapshot *snapshot_hold(struct snapshot *snapshot);

/* Accepts NULL. */
void snapshot_release(struct snapshot *snapshot);

struct follower {
    struct snapshot *latest;
    bool is_paused;
    struct error *failure; /* Why it follows no longer, or NULL. */

    /* The rest is private. */
    struct profile_loader *loader;
    struct job job;
    struct snapshot *next; /* These two are the job's while it is busy. */
    struct error *next_failure;
    uint64_t due_ns, live_until_ns;
};

/* Reads what is there. The follower must be freed even on failure, and after all its snapshots. */
MUST_CHECK struct error *follower_open(struct follower *follower, const char *const *paths,
                                       size_t path_count, const struct profile_filter *filter);

/* Takes in what has been read, and starts a job to read more if that is due. Returns in how many
 * milliseconds to call it again, or -1 if only when `wake_fd` is readable. */
int follower_update(struct follower *follower, int wake_fd);

/* Whether the recording has grown lately. */
bool follower_is_live(const struct follower *follower);

void follower_free(struct follower *follower);
