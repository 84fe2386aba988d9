// Throws through inlined and called functions, and catches in each kind.
#include <cstdio>

#define INLINED static inline __attribute__((always_inline))
#define CALLED extern "C" __attribute__((noinline))

static volatile int sink;

CALLED void thrower(int depth)
{
    if (depth)
        thrower(depth - 1);
    else if (sink >= 0)
        throw 1;
    sink++;
}

extern "C" {
INLINED void relay()
{
    thrower(2);
}
}

CALLED void after()
{
    sink++;
}

CALLED void catcher()
{
    try {
        relay();
    } catch (int) {
        sink++;
    }
}

int main()
{
    for (int i = 0; i < 10; i++) {
        catcher();
        try {
            thrower(1);
        } catch (int) {
            after();
        }
    }
    std::printf("%d\n", sink);
}
