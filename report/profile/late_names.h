/* Gives a recording of stripped code the names and lines that it lacks, from files that have the
 * same build id. A file is looked for only when a module turns out to lack a name, or when the user
 * has pointed to one. */
#pragma once

#include "report/profile/merge.h"

/* If the record has no symbol and one can be found, adds it. The names last until
 * late_names_close. */
void late_names_complete(struct merge *merge, struct function_record *record);

/* The profile's function for an address that the recording put in none, or NO_INDEX. */
uint32_t late_names_function_at(struct merge *merge, uint32_t module, link_addr address);

/* Once all recordings are loaded: adds the missing lines. Fails if the user has pointed to files,
 * and none belongs to the recordings. */
MUST_CHECK struct error *late_names_add_lines(struct merge *merge);

void late_names_close(struct merge *merge);
