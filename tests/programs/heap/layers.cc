// Allocates only through the C++ library's containers.
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "heap/keep.h"

SITE void make_list()
{
    std::vector<int> numbers;
    for (size_t i = 0; i < opaque(1000); i++)
        numbers.push_back(1);
    keep(numbers.data());
}

SITE void make_index()
{
    std::map<int, std::string> names;
    for (int i = 0; i < 100; i++)
        names[i] = std::string(opaque(100), 'x') + "y";
    keep(std::make_shared<int>(1).get());
}

int main()
{
    make_list();
    make_index();
}
