/* The feature behind -a. It finds the functions that are named, gives each a signature, and adds
 * the watches that fetch its values. Replay takes their events to the recording by itself. */
#pragma once

#include "launcher/features/feature.h"

/* It takes what -a names from the modules' scope, and marks the globs that match. */
struct feature value_recorder_create(struct modules *modules);
