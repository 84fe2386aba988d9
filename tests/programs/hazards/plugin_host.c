/* Runs another hazard program that was built as the library libplugin.so. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    int (*other_main)(int, char **) = dlsym(dlopen("./libplugin.so", RTLD_NOW), "main");
    return other_main(argc, argv);
}
