/* Answers each line from its terminal. It survives one Ctrl-C, and dies of the second. */
#include "hazard.h"

static volatile int interrupts;

PROBED void on_signal(int number, siginfo_t *info, void *context)
{
    interrupts += number == SIGINT;
    dprintf(1, number == SIGINT ? "interrupted\n" : "continued\n");
}

int main(void)
{
    handle(SIGINT, on_signal, SA_RESTART | SA_RESETHAND);
    handle(SIGCONT, on_signal, SA_RESTART);
    dprintf(1, "ready\n");
    char line[100];
    for (long lines = 0; read(0, line, sizeof(line)) > 0;) {
        lines = leaf(lines);
        dprintf(1, "line %ld, %d interrupts\n", lines, interrupts);
    }
}
