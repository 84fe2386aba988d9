/* Tells a signal to the launcher's process group from one to the launcher alone, which look the
 * same to whoever gets them. The witness is a child in the same group that blocks every signal, and
 * that nobody addresses by its id: a signal that is pending there too went to the group. */
#pragma once

#include <signal.h>

#include "base/types.h"

/* A zeroed one is not running. */
struct witness {
    pid_t pid;
    int socket;
};

/* The launcher must have only one thread. Where no process can be made, there is no witness. */
void witness_start(struct witness *witness);

/* Whether a signal that the launcher has just taken went to the whole group. It must be asked once
 * about each. With no witness, only the terminal's signals are known to. */
bool witness_saw(const struct witness *witness, const siginfo_t *info);

/* Does not allocate. */
void witness_end(struct witness *witness);
