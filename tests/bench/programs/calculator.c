/* calculator ROUNDS [THREADS]: writes, parses and evaluates random expressions. The rounds are
 * shared among the threads. Built at several optimization levels. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "expression.h"

static void *work(void *rounds)
{
    unsigned seed = 1;
    unsigned long sum = 0;
    for (long i = 0; i < (long)rounds; i++) {
        char text[EXPRESSION_SIZE];
        *write_expression(text, &seed, EXPRESSION_DEPTH) = '\0';
        sum += calculate(text);
    }
    return (void *)sum;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? atol(argv[1]) : 1, count = argc > 2 ? atol(argv[2]) : 1;
    pthread_t threads[count];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)(rounds / count)))
            return 1;
    unsigned long sum = 0;
    for (long i = 0; i < count; i++) {
        void *part;
        pthread_join(threads[i], &part);
        sum += (unsigned long)part;
    }
    printf("%lu\n", sum);
}
