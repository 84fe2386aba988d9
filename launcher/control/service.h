/* Attaches to several processes: those of -p, and with --tree their descendants. They are seized
 * one after another, so that none stands still for longer than it would alone. */
#pragma once

#include "base/index_map.h"
#include "launcher/control/attach.h"
#include "launcher/target/procfs.h"

struct left_out_child {
    pid_t pid;
    uint64_t cpu_ns; /* When the attach began. */
};

struct service {
    number_list roots; /* The processes that the user named. */
    bool takes_descendants;
    number_list queue; /* Those that are yet to be seized start at `next`. */
    size_t next;
    struct index_map known; /* Every process that has been in the queue. */
    bool is_whole;          /* No more are to be looked for. */
    uint64_t seized_ns;     /* When the last one was seized. */

    /* Without --tree, for a note on the descendants that are busier than the roots. */
    ARRAY(struct left_out_child) left_out;
    uint64_t roots_cpu_ns;
};

/* Fails unless each of the `ids` can be traced. `first` gets the first of them. */
MUST_CHECK struct error *service_find(struct service *service, const number_list *ids,
                                      bool takes_descendants, struct attach_target *first);

/* Plans for all processes while they run untraced, and then seizes the first. */
MUST_CHECK struct error *service_start(struct service *service, struct tracer *tracer,
                                       const struct attach_target *first);

/* Seizes the next process if it is time to. One that cannot be traced gets a note. */
void service_step(struct service *service, struct tracer *tracer, uint64_t now_ns);

/* Whether processes are yet to be seized. False for a zeroed service. */
bool service_has_work(const struct service *service);

/* No more processes are seized. */
void service_stop(struct service *service);

/* Tells the user of --tree if the work was done by children that were not recorded. */
void service_note_busy_children(const struct service *service, struct recording_writer *writer);

void service_free(struct service *service);
