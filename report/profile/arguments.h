/* Takes programs' arguments out of a profile. They may hold secrets, and exports get shared. */
#pragma once

#include "report/profile/profile.h"

/* Leaves only the program of each command line, also where a note quotes one. */
void profile_remove_arguments(struct profile *profile);
