/* An allocator whose blocks are freed by a function with no known name. Nothing leaks. */
#include <stddef.h>

#define BLOCK_BYTES 4096
#define BLOCKS 64

static _Alignas(16) char memory[BLOCKS][BLOCK_BYTES];
static char is_used[BLOCKS];

__attribute__((noipa)) void *malloc(size_t size)
{
    for (size_t i = 0; i < BLOCKS && size <= BLOCK_BYTES; i++)
        if (!is_used[i]) {
            is_used[i] = 1;
            return memory[i];
        }
    return NULL;
}

__attribute__((noipa)) static void give_back(const char *block)
{
    is_used[(block - memory[0]) / BLOCK_BYTES] = 0;
}

int main(void)
{
    for (int round = 0; round < 2; round++) {
        char *first = malloc(10), *second = malloc(20);
        give_back(first);
        give_back(second);
    }
    return 0;
}
