/* Which arc of the recording a counter, or an entry of an arc table, stands for. */
#pragma once

#include "launcher/counting/counter_space.h"

/* For calls that belong to no arc, and are not missed either. */
#define ARC_LEFT_OUT (NO_INDEX - 1)

/* Each gives NO_INDEX if what the target wrote makes no sense. */
uint32_t counted_arc_of_counter(const struct counter_space *space, uint32_t counter);
uint32_t counted_arc_of_entry(const struct counter_space *space, const struct arc_entry *entry);

/* Whether the entry has an address in this range. */
bool counted_entry_is_within(const struct arc_entry *entry, target_addr start, target_addr end);
