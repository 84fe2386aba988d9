/* The assembly text of an APX instruction, from that of its equivalent (apx.h). */
#pragma once

#include "arch/x86_64/apx.h"
#include "base/memory.h"

/* Both are in AT&T syntax, and are allocated. They take the equivalent's. */
NEVER_NULL char *apx_mnemonic(const struct encoding *encoding, const char *mnemonic);
NEVER_NULL char *apx_operands(const struct encoding *encoding,
                              const struct apx_equivalent *equivalent, const char *operands);
