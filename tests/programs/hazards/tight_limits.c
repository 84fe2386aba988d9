/* A program that stays within a tight limit on locked memory or on address space, which it reaches
 * through the C library's own function, its syscall function or the instruction. */
#include "hazard.h"
#include "machine.h"

#include <linux/capability.h>
#include <sys/resource.h>

enum {
    MIB = 1 << 20
};

static void allocate(long size)
{
    CHECK(mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

/* With no capability, even root is held to the limit. All of that is then the program's to use. */
PROBED void lock(long size, bool is_bare)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8L * MIB, 8L * MIB}) == 0);
    CHECK(syscall(SYS_capset, &header, none) == 0);
    const int flags = MCL_CURRENT | MCL_FUTURE;
    CHECK((is_bare ? bare_syscall(SYS_mlockall, flags, 0) : mlockall(flags)) == 0);
    allocate(size);
}

int main(int argc, char **argv)
{
    static const struct rlimit SPACE = {400L * MIB, 400L * MIB};
    long calls = leaf(0);
    if (strcmp(argv[1], "lock") == 0 || strcmp(argv[1], "lock-bare") == 0) {
        lock(atol(argv[2]) * MIB, strcmp(argv[1], "lock-bare") == 0);
    } else {
        CHECK((strcmp(argv[1], "space-bare") == 0
                   ? bare_syscall(SYS_setrlimit, RLIMIT_AS, (long)&SPACE)
                   : syscall(SYS_prlimit64, 0, RLIMIT_AS, &SPACE, NULL)) == 0);
        allocate(300L * MIB);
    }
    while (calls < 10000)
        calls = leaf(calls);
}
