/* Writes cyglog.PID itself, as a program that links the original library does. */
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    char name[32];
    snprintf(name, sizeof name, "cyglog.%d", getpid());
    FILE *log = fopen(name, "w");
    printf("%d\n", getpid());
    return !log || fputs("+ 0 0x1 0x2\n", log) < 0 || fclose(log) != 0;
}
