/* The stacks of an address space that no thread is running on. */
#pragma once

#include "base/types.h"

struct fibers;

struct fibers *fibers_create(void);

/* For a fork child. */
struct fibers *fibers_copy(const struct fibers *parent);

void fibers_free(struct fibers *fibers);

/* A goroutine was suspended where it will log the EVENT_COUNT of `id` a second time. */
void fibers_add_discount(struct fibers *fibers, uint32_t id);

/* Uses up one of those, if there is one. */
bool fibers_take_discount(struct fibers *fibers, uint32_t id);
