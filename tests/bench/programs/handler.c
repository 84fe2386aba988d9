/* handler REQUESTS: answers requests of about a microsecond each, in one thread. */
#include <stdio.h>
#include <stdlib.h>

#include "expression.h"

enum {
    TEXTS = 256,
    DEPTH = EXPRESSION_DEPTH - 1
};

static __attribute__((noipa)) unsigned long handle(const char *text)
{
    return calculate(text);
}

int main(int argc, char **argv)
{
    static char texts[TEXTS][EXPRESSION_SIZE];
    unsigned seed = 1;
    for (int i = 0; i < TEXTS; i++)
        *write_expression(texts[i], &seed, DEPTH) = '\0';
    unsigned long sum = 0;
    for (long i = argc > 1 ? atol(argv[1]) : 1; i > 0; i--)
        sum += handle(texts[i % TEXTS]);
    printf("%lu\n", sum);
}
