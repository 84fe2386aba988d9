/* Restartable sequences (rseq). When a thread is stopped in a critical section, the kernel sends it
 * to the section's abort handler, but only if the thread is still in the section when it resumes.
 * One that runs the launcher's code in between would come back and commit a stale value. */
#pragma once

#include "launcher/target/thread.h"

/* If the stopped thread is in a critical section, moves it to the abort handler. */
void rseq_abort_critical_section(struct thread *thread);
