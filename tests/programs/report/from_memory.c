/* Loads the library that its argument names from a copy in memory, which has no path to open. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

int main(int argc, char **argv)
{
    int copy = memfd_create("plugin", 0);
    if (argc != 2 || sendfile(copy, open(argv[1], O_RDONLY), NULL, INT32_MAX) <= 0)
        return 1;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    return !dlopen(path, RTLD_NOW);
}
