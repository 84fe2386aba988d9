/* A line on the terminal that says what the launcher is doing, once that has taken over a second.
 * There is one terminal, so there is one such line, and only one thread at a time may call these.
 */
#pragma once

#include <stddef.h>

/* Until this is called, the others do nothing. Nor do they if stderr is no terminal. */
void progress_enable(void);

/* The launcher begins to prepare the probes of a file, which is the `number`th of `count`. The
 * first step starts the clock. */
void progress_step(const char *path, size_t number, size_t count);

/* The wait is over, and the line is wiped. */
void progress_end(void);
