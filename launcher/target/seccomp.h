/* Whether an injected system call would get past a thread's seccomp filters, which may kill it.
 *
 * The kernel shows a filter only to a tracer that has CAP_SYS_ADMIN and no filter of its own. Any
 * other tracer can trust only the filters that it has too, as in a container, by trying them. */
#pragma once

#include "arch/remote_call.h"
#include "launcher/target/seccomp_filter.h"
#include "launcher/target/thread.h"

/* The filters that each call must be checked against. */
typedef ARRAY(seccomp_filter) seccomp_filters;

/* For a stopped thread, with the text of its /proc status. `is_unstarted` says that it is the
 * launcher's own child, at its first exec. False if no call is known to be safe. */
bool seccomp_read(const struct thread *thread, const char *status, bool is_unstarted,
                  seccomp_filters *out);

/* `pc` is just past the instruction that makes the call. */
bool seccomp_allows(const seccomp_filters *filters, const struct remote_call *call, target_addr pc);

void seccomp_free(seccomp_filters *filters);
