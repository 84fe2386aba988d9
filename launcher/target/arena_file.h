/* The name of the memory that a launcher shares with its target. */
#pragma once

#define ARENA_NAME "cyglaunch"
#define ARENA_PATH "/memfd:" ARENA_NAME " (deleted)" /* As /proc shows it. */
