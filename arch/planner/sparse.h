/* Where no function of a module is counted, it still needs probes on its landings, its stack
 * switches and its watched system calls. Few functions have any, so only those are decoded, and the
 * ones that it takes to patch them safely. */
#pragma once

#include "arch/planner/code.h"

/* About one byte in so many of such a module is decoded. */
#define SPARSE_SHARE 64

/* Sets `is_selected` in each part that is to be decoded. */
void sparse_select(struct code *code);
