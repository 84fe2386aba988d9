/* A switch whose cases are all reached by falling through, so that none looks like unreached code.
 */
#include <stdio.h>

__attribute__((noinline)) unsigned fall(unsigned start, unsigned value)
{
    switch (start) {
    default:
        value *= 3; /* fall through */
    case 1:
        value ^= start; /* fall through */
    case 2:
        value += value; /* fall through */
    case 3:
        value++; /* fall through */
    case 4:
        value = -value; /* fall through */
    case 5:
        value ^= 5; /* fall through */
    case 6:
        value = ~value; /* fall through */
    case 7:
        value--;
    }
    return value;
}

int main(void)
{
    unsigned value = 1;
    for (volatile unsigned round = 0; round < 900; round++)
        value += fall(round % 9, value);
    printf("%u\n", value);
}
