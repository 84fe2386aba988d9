/* Looks up N keys that are all different. Every tenth lookup is of "hot" instead, and from the
 * middle on every fifth is of "late". One, of "slow", sleeps. A quarter of them fail. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "values/keep.h"

KEEP int get(const char *key, int fails)
{
    if (strcmp(key, "slow") == 0)
        usleep(300000);
    return -fails;
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 0;
    for (int i = 0; i < count; i++) {
        char key[16];
        snprintf(key, sizeof key, "key%d", i);
        USE(get(i % 10 == 0                    ? "hot"
                : i % 5 == 1 && i >= count / 2 ? "late"
                : i == 7                       ? "slow"
                                               : key,
                i % 4 == 0));
    }
    return 0;
}
