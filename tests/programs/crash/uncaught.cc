// Says "ready PID", waits for a line or the end of its input, catches one exception and then lets
// one through.
#include <cstdio>
#include <stdexcept>
#include <sys/prctl.h>
#include <unistd.h>

#define KEEP extern "C" __attribute__((noipa))

static volatile long sink;

KEEP void parse()
{
    if (sink >= 0)
        throw std::runtime_error("bad input"); // line of parse
}

KEEP void load()
{
    parse();
    sink = sink + 1;
}

// NOLINTNEXTLINE(bugprone-exception-escape): that is the test.
int main()
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("ready %d\n", getpid());
    (void)fflush(stdout);
    (void)getchar();
    try {
        load();
    } catch (const std::exception &) {
        sink = 1;
    }
    load();
    return 0;
}
