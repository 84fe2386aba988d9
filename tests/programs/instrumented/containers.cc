// The standard library's templates: thousands of inlined calls, some of them into libstdc++.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

int main()
{
    const std::string label;
    std::map<int, std::vector<int>> groups;
    for (int i = 0; i < 200; i++)
        groups[i * 7919 % 10].push_back(i * 31 % 100);
    for (auto &group : groups) {
        std::sort(group.second.rbegin(), group.second.rend());
        std::printf("%s%d %d\n", label.c_str(), group.first, group.second.front());
    }
}
