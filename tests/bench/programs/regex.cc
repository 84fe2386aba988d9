// regex ROUNDS: compiles patterns with the distribution's static RE2, and picks a log apart with
// them.
#include <iostream>
#include <re2/re2.h>
#include <string>
#include <vector>

static std::vector<std::string> make_log()
{
    const char *const methods[] = {"GET", "POST", "PUT"};
    const char *const paths[] = {"/users/", "/orders/", "/static/logo-", "/search?q=nut&page="};
    std::vector<std::string> lines;
    unsigned random = 1;
    while (lines.size() < 200) {
        random = random * 1103515245 + 12345;
        lines.push_back("10.0." + std::to_string(random >> 24) + ".7 user" +
                        std::to_string(random >> 20 & 15) + "@example.org \"" +
                        methods[(random >> 16) % 3] + " " + paths[random >> 18 & 3] +
                        std::to_string(random >> 22) + "\" " + (random >> 13 & 7 ? "200" : "404"));
    }
    return lines;
}

int main(int argc, char **argv)
{
    const std::vector<std::string> log = make_log();
    size_t found = 0;
    for (int round = argc > 1 ? std::stoi(argv[1]) : 1; round > 0; round--) {
        const RE2 request(R"re("(GET|POST|PUT) (\S+)" (\d{3}))re");
        const RE2 mailbox(R"((?i)([a-z0-9._]+)@[a-z]+\.(?:org|com|net))");
        const RE2 number(R"(\b\d+\b)");
        for (std::string line : log) {
            std::string method, path, user;
            int status = 0;
            if (RE2::PartialMatch(line, request, &method, &path, &status) && status == 200)
                found += path.size();
            if (RE2::PartialMatch(line, mailbox, &user))
                found += user.size();
            found += RE2::GlobalReplace(&line, number, "N");
        }
    }
    std::cout << found << '\n';
}
