/* What each key does, in one table that also gives the help. */
#pragma once

#include <stdio.h>

#include "base/types.h"

struct browser;

/* `key` is as terminal_read_key gives it. */
void keys_press(struct browser *browser, uint32_t key);

void keys_print_help(FILE *out);
