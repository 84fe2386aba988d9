/* Takes over a thread that was already running when the probes came: its calls in progress, its
 * signal handlers, and its place in code that is about to be patched. */
#pragma once

#include "launcher/probes/probed_thread.h"
#include "launcher/stacks/backtrace.h"

/* For a stopped thread with a ring, after the stubs and before the sites are written: puts its
 * calls on its shadow stack, and moves it out of the bytes to be patched. */
void in_progress_adopt(struct probed_thread *thread, struct backtrace *backtrace);

/* After that has been done for all threads: moves the saved contexts out of those bytes too. */
void in_progress_move_contexts(struct probed_space *space);

/* If the thread is stopped, replays its events and ends the calls that have returned since the last
 * one. Then its shadow stack is its real one. */
void in_progress_infer_returns(struct probed_thread *thread);

/* The same for a thread that has made an exec, and so has lost its registers. No function whose
 * returns are inferred can have been open. */
void in_progress_end_inferred(struct probed_thread *thread);
