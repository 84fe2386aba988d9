/* Calls that come from code with no probes. Each belongs to the nearest probed function on the
 * stack, whatever ran there before. The tests leave out the functions named hidden_. */
#include <alloca.h>
#include <link.h>

#include "hazard.h"

#define WORDS 200
#define DEPTH 40

static long inner_comparisons, outer_comparisons, visits;

PROBED int compare_numbers(const void *a, const void *b)
{
    inner_comparisons++;
    return *(const int *)a - *(const int *)b;
}

/* Each call leaves the frames of another sort on the stack, where later ones may not reach. */
PROBED int compare_words(const void *a, const void *b)
{
    int numbers[] = {3, 1, 2};
    outer_comparisons++;
    qsort(numbers, COUNT_OF(numbers), sizeof *numbers, compare_numbers);
    int order = strcmp(a, b);
    STAY();
    return order;
}

static void fill(char (*words)[8])
{
    for (unsigned i = 0; i < WORDS; i++)
        (void)snprintf(words[i], sizeof *words, "%u", i * 7919 % 1000);
}

PROBED void sort_here(void)
{
    char words[WORDS][8];
    fill(words);
    qsort(words, WORDS, sizeof *words, compare_words);
    STAY();
}

PROBED void sort_there(void)
{
    char words[WORDS / 2][8], all[WORDS][8];
    fill(all);
    memcpy(words, all, sizeof words);
    qsort(words, COUNT_OF(words), sizeof *words, compare_words);
    STAY();
}

PROBED int visit(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    visits++;
    return 0;
}

PROBED void list_modules(void)
{
    dl_iterate_phdr(visit, NULL);
    expect(VIA_LIBC("list_modules"), "visit", visits);
}

/* Only its frame pointer says how large its frame is. */
PROBED long hidden_growing(long (*next)(long), long depth);

/* This one uses the frame pointer's register for a value. */
PROBED long hidden_fixed(long (*next)(long), long depth)
{
    long a = depth * 3, b = depth ^ 5, c = depth << 2, d = depth + 7, e = ~depth;
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e));
    long result = depth ? hidden_growing(next, depth - 1) : next(depth);
    __asm__ volatile("" : "+r"(result) : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(depth));
    return result;
}

PROBED long hidden_growing(long (*next)(long), long depth)
{
    char *room = alloca((size_t)depth * 48 + 1);
    long result = depth ? hidden_fixed(next, depth - 1) : next(depth);
    __asm__ volatile("" : : "r"(room) : "memory");
    return result;
}

PROBED void descend_here(long depth)
{
    hidden_growing(leaf, depth);
    STAY();
}

PROBED void descend_there(long depth)
{
    hidden_fixed(leaf, depth);
    STAY();
}

PROBED void at_end(void)
{
    expect(VIA_LIBC(NOBODY), "at_end", 1);
}

int main(void)
{
    sort_here();
    expect(VIA_LIBC("sort_here"), "compare_words", outer_comparisons);
    outer_comparisons = 0;
    sort_there();
    expect(VIA_LIBC("sort_there"), "compare_words", outer_comparisons);
    expect(VIA_LIBC("compare_words"), "compare_numbers", inner_comparisons);
    list_modules();
    for (long depth = 0; depth < DEPTH; depth++) {
        descend_here(depth);
        descend_there(depth);
    }
    expect("descend_here", "leaf", DEPTH);
    expect("descend_there", "leaf", DEPTH);
    return atexit(at_end);
}
