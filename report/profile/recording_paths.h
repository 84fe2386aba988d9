/* Which files the user means by the recordings that they name, or by naming none. */
#pragma once

#include "base/array.h"
#include "base/error.h"

typedef ARRAY(char *) recording_paths;

/* Adds `name`, or if that is a folder, the user's own recordings in it. Fails if it has none. */
MUST_CHECK struct error *recording_paths_add(recording_paths *paths, const char *name);

/* Adds the user's newest recording in the current folder. */
MUST_CHECK struct error *recording_paths_add_newest(recording_paths *paths);

void recording_paths_free(recording_paths *paths);
