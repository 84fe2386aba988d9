/* Usage: loading COUNT [REUSE]
 * Loads ./lib0.so and so on, COUNT of them, and calls each once. With REUSE, every seventh round
 * first unloads an earlier one, whose place the next library can take, and fails to load another.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LIBRARY

int in_library(int number);

int in_library(int number)
{
    return number + 1;
}

#else

int main(int argc, char **argv)
{
    static void *libraries[10000];
    int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0, sum = 0;
    for (int i = 0; i < count && i < 10000; i++) {
        if (argc > 2 && i % 7 == 6 && (dlclose(libraries[i / 2]) || dlopen("./none.so", RTLD_NOW)))
            return 1;
        char name[32];
        (void)snprintf(name, sizeof name, "./lib%d.so", i);
        libraries[i] = dlopen(name, RTLD_NOW);
        int (*function)(int) = libraries[i] ? dlsym(libraries[i], "in_library") : NULL;
        if (!function)
            return 1;
        sum = function(sum);
    }
    printf("%d\n", sum);
    return 0;
}

#endif
