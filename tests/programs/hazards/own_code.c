/* A program that runs a copy of one of its functions, rewrites one in place or checks its bytes. */
#include "hazard.h"
#include "machine.h"

#include <fcntl.h>

long template(long value);
int constant(void);
int written(int value);
int checked(int value);
extern char template_end[];
extern const char *stored_range[2];

enum {
    PAGE = 4096,
    ALL_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC
};

PROBED void copy(long rounds)
{
    void *page = mmap(NULL, PAGE, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, (const void *)template, template_end - (char *)template);
    __builtin___clear_cache(page, (char *)page + PAGE);
    for (long i = 0; i < rounds; i = leaf(i))
        CHECK(((long (*)(long))page)(i) == template(i));
    expect(IF_PROBED, "template", rounds);
}

PROBED void rewrite(long rounds)
{
    char *immediate = (char *)constant + BY_MACHINE(1, 8);
    CHECK(constant() == 1);
    CHECK(mprotect((void *)((uintptr_t)immediate & -PAGE),
                   PAGE + (uintptr_t)immediate % PAGE / 4093, ALL_ACCESS) == 0);
    for (int i = 0; i < rounds; i = leaf(i)) {
        memcpy(immediate, &i, sizeof(i));
        CHECK(constant() == i);
    }
    expect(IF_PROBED, "constant", rounds + 1);
}

/* The kernel reads the bytes, and writes them to a page that the program cannot write. */
PROBED void write_copy(long rounds)
{
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const ssize_t size = BY_MACHINE(6, 12);
    CHECK(pwrite(open("/proc/self/mem", O_RDWR), (const void *)written, size, (off_t)page) == size);
    for (int i = 0; i < rounds; i = leaf(i))
        CHECK(((int (*)(int))page)(i) == written(i));
}

PROBED unsigned sum_of(const unsigned char *bytes, size_t size)
{
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += bytes[i];
    return sum;
}

PROBED void checksum(long rounds)
{
    const unsigned char *code = (const unsigned char *)checked;
    for (int i = 0; i < rounds; i = leaf(i))
        CHECK(checked(i) == 2 * i + 14);
    printf("%u\n", sum_of(code, 5));
}

/* No analysis sees this copy, so it holds the probes' jumps. */
PROBED void copy_stored(long rounds)
{
    void *page = mmap(NULL, PAGE, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long (*copied)(long) = memcpy(page, stored_range[0], stored_range[1] - stored_range[0]);
    __builtin___clear_cache(page, (char *)page + PAGE);
    for (long i = 0; i < rounds; i = leaf(i))
        CHECK(copied(i) == i + 3000 && ((long (*)(long))stored_range[0])(i) == i + 3000);
    expect("copy_stored", "stored", rounds);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long rounds);
    } WAYS[] = {{"copy", copy},
                {"rewrite", rewrite},
                {"write_copy", write_copy},
                {"checksum", checksum},
                {"copy_stored", copy_stored}};
    long rounds = scaled(1000);
    for (size_t i = 0; i < COUNT_OF(WAYS); i++)
        if (strcmp(argv[1], WAYS[i].name) == 0)
            WAYS[i].run(rounds);
    expect(argv[1], "leaf", rounds);
}
