#include "launcher/host/clock_source.h"

#include <string.h>

#include "arch/ticks.h"
#include "base/cleanup.h"

#define SOURCES_PATH "/sys/devices/system/clocksource/clocksource0/available_clocksource"

/* The kernel compares the counter between cores and with another clock, and takes it off this list
 * if it strays. The processor's own word counts only where there is no list: a hypervisor often
 * withholds it from a steady counter. */
static bool ticks_are_steady(void)
{
    AUTO_FCLOSE FILE *sources = fopen(SOURCES_PATH, "re");
    if (!sources)
        return ticks_claim_to_be_steady();
    for (char name[32]; fscanf(sources, "%31s", name) == 1;)
        if (strcmp(name, TICKS_CLOCK_SOURCE) == 0)
            return true;
    return false;
}

struct error *clock_source_check_ticks(void)
{
    if (ticks_are_steady())
        return NULL;
    return error_new("--times needs a steady processor counter, and " TICKS_CLOCK_SOURCE
                     " is not among this machine's clock sources; leave it out to get times from "
                     "samples");
}
