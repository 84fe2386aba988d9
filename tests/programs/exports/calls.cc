// Names that need demangling, a constructor, which has two symbols, and a static initializer.
namespace shop
{
struct Basket {
    Basket();
    int add(int price);
    int sum;
};

__attribute__((noinline)) Basket::Basket() : sum(1)
{
}

__attribute__((noinline)) int Basket::add(int price)
{
    return sum += price;
}
} // namespace shop

static volatile int discount = 2;
static const int initial = discount;

int main(int argc, char **)
{
    return shop::Basket().add(argc) - initial;
}
