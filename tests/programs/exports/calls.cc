// Names that need demangling, and a constructor, which has two symbols.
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

int main(int argc, char **)
{
    return shop::Basket().add(argc) - 2;
}
