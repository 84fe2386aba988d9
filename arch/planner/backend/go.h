/* Go functions check their stack first, and start over once it has grown. */
#pragma once

#include "arch/planner/code.h"

/* Where its probe begins, so that it counts each call once. Otherwise 0, with the reason set. */
link_addr go_entry_site(const struct code *code, struct part *function);
