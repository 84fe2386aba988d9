/* When and where the launcher itself runs. */
#pragma once

#include <sched.h>

/* A tick that waited for the program to give up a core would find it at a system call too often. */
void scheduling_wake_promptly(void);

/* Moves to an allowed core outside `busy`, if there is one. The scheduler may move it back. */
void scheduling_avoid(const cpu_set_t *busy);
