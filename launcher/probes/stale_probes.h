/* Removes what a killed launcher left in a process: patches, stubs, the arena, and a half-done
 * injected call. It may have been killed at any point, also in the middle of this removal. */
#pragma once

#include "launcher/probes/probed_thread.h"

/* Whether the space has anything of an earlier launcher. It may be running. */
bool stale_probes_exist(struct probed_space *space);

/* With all threads stopped and the saved contexts known. No thread has to run for it. After an
 * error the process is still valid, but can get neither probes nor injected calls. */
MUST_CHECK struct error *stale_probes_remove(struct probed_thread *any);
