/* How many cores this process can keep busy. In a container that is often far fewer than its
 * affinity mask shows: a control group gives it only so much CPU time in each period. */
#pragma once

/* The cores in the affinity mask, or the quota if that is less. At least 1. Counted once. */
unsigned cores_available(void);

/* The least quota of a process's control groups and their ancestors, in cores, rounded up. It is
 * UINT_MAX if there is none, or none can be read. `proc` is the process's folder in /proc. */
unsigned cores_in_quota(const char *proc);
