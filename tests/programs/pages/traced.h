/* Lets a program wait for its tracer to leave. */
#pragma once

#include "hazards/hazard.h"

#include <fcntl.h>

static inline bool is_traced(void)
{
    char status[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    CHECK(read(fd, status, sizeof(status) - 1) > 0);
    close(fd);
    return !strstr(status, "TracerPid:\t0\n");
}
