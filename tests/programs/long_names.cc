// Two functions whose long names differ only deep inside their template arguments.
#include <map>
#include <string>
#include <vector>

namespace storage::detail
{

volatile int sink;

template <typename Value> struct Shelf {
    __attribute__((noinline)) void restock(const Value &value)
    {
        sink =
            sink + static_cast<int>(value.size() + sizeof(typename Value::mapped_type::value_type));
    }
};

} // namespace storage::detail

template <typename Item> using Table = std::map<std::string, std::vector<Item>>;

int main()
{
    storage::detail::Shelf<Table<char>> letters;
    storage::detail::Shelf<Table<double>> numbers;
    for (int i = 0; i < 30; i++)
        letters.restock({});
    for (int i = 0; i < 20; i++)
        numbers.restock({});
}
