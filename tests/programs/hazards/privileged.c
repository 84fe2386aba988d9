/* Prints its effective user. With an argument, it first runs that program in a child. */
#include "hazard.h"

int main(int argc, char **argv)
{
    if (argc > 1) {
        pid_t child = fork();
        if (child == 0) {
            execl(argv[1], "renamed", NULL);
            _exit(1);
        }
        CHECK(status_of(child) == 0);
        expect("main", "leaf", 1);
    }
    printf("%s: user %ld, %s\n", argv[0], leaf(geteuid()) - 1, getenv("MARK"));
}
