/* What a module promises the loader in its GNU property note. */
#pragma once

#include "symbols/image.h"

/* Whether it is marked as fit for a hardware shadow stack, as by -fcf-protection. The loader turns
 * one on, after the exec, only in a process whose modules all are. */
bool properties_allow_shadow_stack(const struct image *image);
