// A constructor and a destructor that have code of their own, but run only where they are inlined.
#include <cstdio>

struct Guard {
    Guard();
    ~Guard();
};

Guard::Guard()
{
    std::puts("in");
}

Guard::~Guard()
{
    std::puts("out");
}

struct Spare {
    Spare();
};

Spare::Spare()
{
    std::puts("never");
}

int main()
{
    const Guard guard;
}
