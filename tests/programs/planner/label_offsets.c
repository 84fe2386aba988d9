/* An interpreter whose table holds the differences between labels. */
#include <stdio.h>

__attribute__((noinline, weak)) long interpret(const unsigned char *code)
{
    static const int offsets[] = {0, &&twice - &&add, &&flip - &&add, &&end - &&add};
    long value = 1;
#define NEXT goto *(&&add + offsets[*code++])
    NEXT;
add:
    value++;
    NEXT;
twice:
    value *= 2;
    NEXT;
flip:
    value = ~value;
end:
    return value;
}

int main(void)
{
    long sum = 0;
    for (int i = 0; i < 256; i++)
        sum += interpret((const unsigned char[]){i & 3, i >> 2 & 3, i >> 4 & 3, i >> 6, 3});
    printf("%ld\n", sum);
}
