/* A plain program with a thread and a child, for unusual ways to build one. With "leak" it loses
 * some memory. With a path, it also runs that program, and prints its status. */
#include "hazard.h"

PROBED void *count(void *calls)
{
    for (long i = 0; i < (long)calls;) {
        void *volatile block = malloc(16);
        i = leaf(i);
        free(block);
    }
    return NULL;
}

PROBED void *leak(void *unused)
{
    void *volatile block = malloc(1234);
    block = NULL;
    return block;
}

int main(int argc, char **argv)
{
    long calls = scaled(5000);
    join(start_thread_at(count, (void *)calls));
    pid_t child = fork();
    count((void *)calls);
    if (child == 0) {
        if (argc > 1 && strchr(argv[1], '/'))
            execv(argv[1], argv + 1);
        _exit(2);
    }
    printf("child: %d\n", status_of(child));
    fflush(stdout);
    if (argc > 1 && strcmp(argv[1], "leak") == 0)
        join(start_thread_at(leak, NULL));
    expect("count", "leaf", 3 * calls);
    expect(ANYBODY, "count", 3);
}
