/* A fork that takes many sample periods still finishes. */
#include "hazard.h"

enum {
    PAGE = 4096,
    MAPPINGS = 20000,
    FORKS = 3
};

int main(void)
{
    /* Mappings that cannot merge make a fork slow without much memory. */
    char *area = mmap(NULL, (size_t)MAPPINGS * PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < MAPPINGS; i += 2) {
        area[i * PAGE] = 1;
        CHECK(mprotect(area + i * PAGE, PAGE, PROT_READ) == 0);
    }
    for (int i = 0; i < FORKS; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(leaf(i));
        CHECK(status_of(child) == i + 1);
    }
    expect("main", "leaf", FORKS);
}
