// Calls functions with the classes of C++, which are passed in ways that their members do not show.
#include <string>
#include <string_view>

#include "values/keep.h"

enum class Mode : unsigned char {
    READ = 1,
    WRITE = 200
};

struct Tag {
};

struct Owner {
    int id;
    ~Owner()
    {
        USE(id);
    }
};

struct Base {
    short low;
};

struct Derived : Base {
    short high;
    KEEP int scaled(int factor) const
    {
        return (low + high) * factor;
    }
};

KEEP std::string greet(std::string by_value, const std::string &by_reference, std::string_view view)
{
    return by_value.append(by_reference).append(view);
}

KEEP int mixed(Tag, Owner owner, Derived derived, Mode mode, int last)
{
    return owner.id + derived.low + derived.high + static_cast<int>(mode) + last;
}

KEEP size_t late(long a, long b, long c, long d, long e, long f, const std::string &text)
{
    return static_cast<size_t>(a + b + c + d + e + f) + text.size();
}

int main()
{
    USE(greet("short", std::string("a zero\0 inside", 14), std::string_view("viewed", 4)).size());
    USE(greet(std::string(300, 'x'), "", std::string_view()).size());
    Derived derived{{2}, 3};
    USE(mixed(Tag{}, Owner{1}, derived, Mode::WRITE, 4));
    USE(derived.scaled(10));
    USE(late(1, 2, 3, 4, 5, 6, "seventh"));
}
