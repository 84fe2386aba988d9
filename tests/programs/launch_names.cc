// Overloads, a method and a template, each called a different number of times.
static volatile int total;

namespace shop
{
struct Cart {
    __attribute__((noipa)) void add(int count) const
    {
        total += count;
    }
    __attribute__((noipa)) void add(const char *name) const
    {
        total += *name;
    }
};

template <typename Value> __attribute__((noipa)) void weigh(Value value)
{
    total += sizeof(value);
}
} // namespace shop

int main()
{
    shop::Cart cart;
    for (int i = 0; i < 6; i++) {
        cart.add(i);
        if (i % 2)
            cart.add("pear");
        if (i % 3)
            shop::weigh(0.5);
    }
}
