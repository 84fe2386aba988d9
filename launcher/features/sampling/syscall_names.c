#include "launcher/features/sampling/syscall_names.h"

#include <sys/syscall.h>

#include "base/types.h"

static const char *const NAMES[] = {
#define SYSCALL(name) [__NR_##name] = #name,
#include "launcher/syscalls.inc"
};

const char *syscall_name(long number)
{
    if (number < 0)
        return "page fault";
    return (size_t)number < COUNT_OF(NAMES) && NAMES[number] ? NAMES[number] : "unknown call";
}
