/* Faults that a probe causes, and that the program would not have had. They are not passed on. */
#pragma once

#include "launcher/transparency/guarded_thread.h"

/* At a signal stop. If the signal is such a fault, lets the thread go on as it would have untraced,
 * and returns true. */
bool probe_faults_absorb(struct guarded_thread *thread, const siginfo_t *info);
