// Throws through inlined and called functions, and catches in each kind.
#include <cstdio>

#define INLINED inline __attribute__((always_inline))
#define CALLED __attribute__((noinline))

static volatile int sink;

extern "C" {

CALLED void thrower(int depth)
{
    if (depth)
        thrower(depth - 1);
    else if (sink >= 0)
        throw 1;
    sink++;
}

INLINED void relay()
{
    thrower(2);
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
        after();
    }
}

INLINED void guarded()
{
    try {
        relay();
    } catch (int) {
        sink++;
    }
    after();
}
}

int main()
{
    for (int i = 0; i < 10; i++) {
        catcher();
        guarded();
        try {
            relay();
        } catch (int) {
            after();
        }
    }
    std::printf("%d\n", sink);
}
