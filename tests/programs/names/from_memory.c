/* Runs the program that is its argument from a memfd, under another argv[0]. */
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int memory = memfd_create("copy", MFD_CLOEXEC);
    if (argc < 2 || sendfile(memory, open(argv[1], O_RDONLY | O_CLOEXEC), NULL, INT_MAX) <= 0)
        return 1;
    argv[1] = "disguise";
    return fexecve(memory, argv + 1, environ);
}
