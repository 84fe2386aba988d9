/* Whether the processor's counter can serve as the clock of --times. */
#pragma once

#include "base/error.h"

/* Fails if the counter may change its rate, stop in idle, or differ between cores. */
MUST_CHECK struct error *clock_source_check_ticks(void);
