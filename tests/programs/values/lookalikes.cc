// Calls functions whose debug information suggests another way of passing than the real one, or has
// one name for several values.
#include "values/keep.h"

// It has no constructor to copy or move with, so it is passed by reference.
struct Assigned {
    int id;
    Assigned &operator=(Assigned &&other) noexcept
    {
        id = other.id;
        return *this;
    }
};

struct Offset {
    int id;
    explicit Offset(int first) : id(first)
    {
    }
    Offset(const Offset &other, int step = 0) : id(other.id + step)
    {
    }
};

namespace wire
{
struct Key {
    int id;
};
} // namespace wire

// It is made from another class of its name, which is no copy.
struct Key {
    int id;
    explicit Key(const wire::Key &other) : id(other.id)
    {
    }
};

struct Gapped {
    float low;
    int : 32;
    float high;
};

struct Flexible {
    int count;
    char tail[];
};

struct Shadowing : wire::Key {
    int id;
};

KEEP Assigned assigned(Assigned from, int step)
{
    return Assigned{from.id + step};
}

KEEP Offset offset(int id)
{
    return Offset(id);
}

KEEP Key keyed(Key from, int step)
{
    return Key(wire::Key{from.id + step});
}

KEEP float gapped(Gapped pair, int step)
{
    return pair.low + pair.high + static_cast<float>(step);
}

KEEP int flexible(Flexible head, int step)
{
    return head.count + step;
}

template <class... Terms> KEEP int total(Shadowing both, Terms... terms)
{
    return (both.id + ... + terms);
}

KEEP int quoted(int result, const char *text)
{
    return result + text[0];
}

int main()
{
    USE(assigned(Assigned{1}, 2).id);
    USE(offset(3).id);
    USE(keyed(Key(wire::Key{4}), 5).id);
    USE(static_cast<int>(gapped({1, 2}, 3)));
    USE(flexible(Flexible{1}, 2));
    USE(total(Shadowing{{1}, 2}, 3, 4));
    USE(quoted(1, "<\x7f\u009b\u2028\U000e0001é"));
}
