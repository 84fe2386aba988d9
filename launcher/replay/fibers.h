/* The stacks of an address space that no thread is running on. */
#pragma once

#include "base/types.h"

struct fibers;

struct fibers *fibers_create(void);

/* For a fork child. */
struct fibers *fibers_copy(const struct fibers *parent);

void fibers_free(struct fibers *fibers);
