/* Copies each library that is an argument over the same file, loads that, and calls its main. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        int copy = open("plugin.so", O_WRONLY | O_CREAT | O_TRUNC, 0700);
        if (sendfile(copy, open(argv[i], O_RDONLY), NULL, INT_MAX) <= 0 || close(copy) != 0)
            return 1;
        void *library = dlopen("./plugin.so", RTLD_NOW);
        int (*run)(int argc, char **argv) = library ? dlsym(library, "main") : NULL;
        if (!run || run(argc, argv) != 0 || dlclose(library) != 0)
            return 1;
    }
    return 0;
}
