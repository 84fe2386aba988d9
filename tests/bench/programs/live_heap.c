/* live_heap BLOCKS: ends with so many live blocks, linked in a random order. A tenth are lost.
 * With a second argument it ends in an exec instead, at which no lost blocks are searched for. */
#include <stdlib.h>
#include <unistd.h>

struct node {
    struct node *next, *other;
    long values[4];
};

static struct node *volatile root;

int main(int argc, char **argv)
{
    size_t count = strtoul(argv[1], NULL, 10), kept = count - count / 10;
    struct node **nodes = malloc(count * sizeof *nodes);
    unsigned seed = 1;
    for (size_t i = 0; i < count; i++) {
        size_t place = (size_t)rand_r(&seed) % (i + 1);
        nodes[i] = nodes[place];
        nodes[place] = calloc(1, sizeof **nodes);
    }
    for (size_t i = 0; i + 1 < count; i++) {
        nodes[i]->next = i + 1 == kept ? NULL : nodes[i + 1];
        nodes[i]->other = nodes[(size_t)rand_r(&seed) % kept];
    }
    root = nodes[0];
    free(nodes);
    if (argc > 2)
        execlp("true", "true", NULL);
    return 0;
}
