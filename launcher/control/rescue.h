/* The last resort when the launcher runs out of memory or descriptors. It lets every thread go with
 * its probes in, which are harmless without a launcher, waits for a launched program, and exits
 * with 125. The recording opens up to its last checkpoint. */
#pragma once

#include "launcher/control/session.h"

/* Until the next call. With NULL, running out only prints a message and exits. */
void rescue_arm(struct session *session);
