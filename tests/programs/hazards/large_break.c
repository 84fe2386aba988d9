/* Moves the program break further than a jump to a stub can reach. The pages are never touched. */
#include "hazard.h"

#define STEP (16 << 20)
#define STEPS 160

int main(void)
{
    int steps = 0;
    while (steps < STEPS && (intptr_t)sbrk(STEP) != -1)
        steps++;
    printf("%d\n", steps);
}
