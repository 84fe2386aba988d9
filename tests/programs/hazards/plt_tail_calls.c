/* Tail calls through the PLT, bound lazily. One that goes to unprobed code leaves the stack. */
#include "hazard.h"

long to_library(long value), to_library_by_got(long value);
void to_qsort(int *numbers, size_t count, size_t size, int (*order)(const void *, const void *));

PROBED int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int main(void)
{
    long rounds = scaled(1000);
    for (long i = 0; i < rounds; i++) {
        CHECK(to_library(i) == i + 112);
        CHECK(to_library_by_got(i) == i + 122);
        to_qsort((int[]){2, 1}, 2, sizeof(int), compare);
        leaf(i);
    }
    expect("to_library", "first_work", rounds);
    expect("to_library_by_got", "first_work", rounds);
    expect("main", "to_qsort", rounds);
    expect("main", "compare", rounds);
    expect("main", "leaf", rounds);
}
