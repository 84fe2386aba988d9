/* Survives a large file being cut short while it is mapped here. */
#pragma once

#include <signal.h>

/* From now on, a mapped page that is no longer in its file reads as zeros. A SIGBUS that a process
 * has sent goes to `on_sent`, which is called in a signal handler. */
void bus_error_read_zeros(void (*on_sent)(const siginfo_t *info));
