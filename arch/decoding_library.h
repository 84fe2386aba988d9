/* The library that instructions are decoded with is loaded only when it is needed. Its tables take
 * the dynamic loader longer than all else that a short run does before the program starts. */
#pragma once

#include "base/error.h"

/* Loads it, unless that is done. Without it, no instruction can be decoded. Any thread may call
 * this. */
MUST_CHECK struct error *decoding_library_load(void);
