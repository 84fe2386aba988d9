/* Calls a small function N times: `mix` with two integers, or with a second argument, `measure`
 * with a string. The integers and the strings vary, as ids and keys do. */
#include <stdio.h>
#include <stdlib.h>

#define KEY_COUNT 1024

__attribute__((noipa)) static int mix(int id, int size)
{
    return (id ^ size) % 1000 + (id >> 12);
}

__attribute__((noipa)) static int measure(const char *key)
{
    return key[5] * 31 + key[7] + key[12];
}

int main(int argc, char **argv)
{
    static char keys[KEY_COUNT][24];
    for (int i = 0; i < KEY_COUNT; i++)
        snprintf(keys[i], sizeof keys[i], "user:%d:session", i * 7919);
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0, sum = 0;
    for (int i = 0; i < count; i++)
        sum += argc > 2 ? measure(keys[(unsigned)i * 31 % KEY_COUNT]) : mix(i, i % 100);
    printf("%ld\n", sum);
    return 0;
}
