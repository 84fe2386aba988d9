/* A thread that was already running when probes come: its calls, its handlers, and where it stands.
 */
#pragma once

#include "launcher/sampling/backtrace.h"
#include "launcher/tracer.h"

/* The frames of the signal handlers that a stopped thread is in. The caller frees them. */
address_array in_progress_signal_frames(struct thread *thread, struct backtrace *backtrace);

/* For a parked thread with a ring, after the stubs and before the sites are written: puts its calls
 * on its track, and moves it and its handlers' ways back out of the bytes to be patched. */
void in_progress_adopt(struct thread *thread, struct backtrace *backtrace);
