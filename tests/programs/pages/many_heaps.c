/* Fills many separate mappings. Prints how many MiB its parent, the launcher, then reads while it
 * lets a child go. With an argument, it waits to be detached itself. */
#include "traced.h"

#include <sys/wait.h>

#define HEAPS 16
#define HEAP_SIZE (4 << 20)

static long bytes_read_by(pid_t pid)
{
    char text[64];
    snprintf(text, sizeof(text), "/proc/%d/io", pid);
    FILE *file = fopen(text, "r");
    CHECK(file && fgets(text, sizeof(text), file));
    fclose(file);
    return strtol(text + strlen("rchar:"), NULL, 10);
}

int main(int argc, char **argv)
{
    (void)argv;
    pid_t launcher = getppid();
    long before = bytes_read_by(launcher);
    for (int i = 0; i < HEAPS; i++) {
        char *heap =
            mmap(NULL, HEAP_SIZE + getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(mprotect(heap, HEAP_SIZE, PROT_READ | PROT_WRITE) == 0);
        memset(heap, 1, HEAP_SIZE);
    }
    bool waits = argc > 1 || fork() == 0;
    while (waits && is_traced())
        usleep(1000);
    if (waits)
        printf("%ld\n", (bytes_read_by(launcher) - before) >> 20);
    wait(NULL);
}
