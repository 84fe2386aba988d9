/* A program that runs a copy of one of its functions, or rewrites one in place. */
#include "hazard.h"

long template(long value);
int constant(void);
extern char template_end[];

enum {
    PAGE = 4096,
    ALL_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC
};

PROBED void copy(long rounds)
{
    void *page = mmap(NULL, PAGE, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, (const void *)template, template_end - (char *)template);
    for (long i = 0; i < rounds; i = leaf(i))
        CHECK(((long (*)(long))page)(i) == template(i));
    expect(IF_PROBED, "template", rounds);
}

PROBED void rewrite(long rounds)
{
    char *immediate = (char *)constant + 1;
    CHECK(constant() == 1);
    CHECK(mprotect((void *)((uintptr_t)immediate & -PAGE),
                   PAGE + (uintptr_t)immediate % PAGE / 4093, ALL_ACCESS) == 0);
    for (int i = 0; i < rounds; i = leaf(i)) {
        memcpy(immediate, &i, sizeof(i));
        CHECK(constant() == i);
    }
    expect(IF_PROBED, "constant", rounds + 1);
}

int main(int argc, char **argv)
{
    long rounds = scaled(1000);
    (strcmp(argv[1], "copy") == 0 ? copy : rewrite)(rounds);
    expect(argv[1], "leaf", rounds);
}
