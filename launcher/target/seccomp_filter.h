/* A seccomp filter is a classic BPF program. This runs one as the kernel would. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/array.h"
#include "base/types.h"

typedef ARRAY(struct sock_filter) seccomp_filter;

/* Whether the filter lets the call run. A program that makes no sense does not. */
bool seccomp_filter_allows(const seccomp_filter *filter, const struct seccomp_data *call);
