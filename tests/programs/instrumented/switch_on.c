/* Switches logging on inside main. As C++, it also has a static destructor. */
#include <cyg-profile.h>

#define CALLED __attribute__((noinline))

static volatile int sink;

CALLED void unlogged(void)
{
    sink--;
}

CALLED void inner(void)
{
    sink++;
}

CALLED void outer(void)
{
    inner();
    sink++;
}

#ifdef __cplusplus
static struct Last {
    CALLED ~Last()
    {
        inner();
        sink = 0;
    }
} last;
#endif

int main(void)
{
    unlogged();
    cygprofile_enable();
    outer();
    return 0;
}
