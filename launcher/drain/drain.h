/* Reads the rings: in turns, and in the order of sequence numbers where events have them. */
#pragma once

#include "launcher/drain/throttle.h"
#include "launcher/replay/replay.h"
#include "launcher/rings/arena.h"
#include "launcher/target/thread.h"

struct drain {
    struct replay *replay;
    struct arena *arenas;
    struct ring *queue; /* Those with closed segments to read. */
    struct throttle throttle;
    unsigned fullest;    /* The most of any ring that drain_step has found unread, in percent. */
    bool shares_core;    /* With all of the program. */
    bool releases_lines; /* See cache_release. */
};

/* Answers the bells and reads a few segments. Interrupts the threads that would spin while other
 * rings are read. Returns the thread whose turn has ended, which may be held or have a request, or
 * NULL. */
struct thread *drain_step(struct drain *drain, uint64_t now_ns);

static inline bool drain_has_work(const struct drain *drain)
{
    return drain->queue != NULL;
}

/* Holds a thread that is at rest, if it would only spin or must make way. drain_step returns it
 * later. */
bool drain_hold(struct drain *drain, struct thread *thread);

/* Replays every event that the thread has committed so far. */
void drain_thread(struct drain *drain, struct thread *thread);

/* Replays what is left in the ring of a thread that will log no more, and takes the ring away. */
void drain_retire(struct drain *drain, struct thread *thread);
