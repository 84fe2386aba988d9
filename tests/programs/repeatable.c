/* Makes a program's addresses and clocks the same in every run and under every tool, since Lua
 * seeds its hashes and its sort from them, and caches strings by their address. Link without PIE,
 * and --wrap each function below. */
#include <pthread.h>
#include <stdalign.h>
#include <string.h>
#include <time.h>

int __real_main(int argc, char **argv);
void *__wrap_realloc(void *old, size_t size);

static alignas(4096) char heap[1 << 28], stack[1 << 20];
static size_t heap_used;

struct call {
    int argc, status;
    char **argv;
};

static void *call_main(void *argument)
{
    struct call *call = argument;
    call->status = __real_main(call->argc, call->argv);
    return NULL;
}

int __wrap_main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        size_t size = strlen(argv[i]) + 1;
        argv[i] = memcpy(__wrap_realloc(NULL, size), argv[i], size);
    }
    struct call call = {.argc = argc, .argv = argv};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof(stack));
    if (pthread_create(&thread, &attributes, call_main, &call) || pthread_join(thread, NULL))
        return 1;
    return call.status;
}

/* Blocks only move up, so reading `size` bytes of a smaller old one stays inside the heap. */
void *__wrap_realloc(void *old, size_t size)
{
    if (size > sizeof(heap) - heap_used)
        return NULL;
    char *block = heap + heap_used;
    heap_used += (size + 15) & ~(size_t)15;
    return old ? memmove(block, old, size) : block;
}

void __wrap_free(void *block)
{
    (void)block;
}

time_t __wrap_time(time_t *out)
{
    return out ? (*out = 1) : 1;
}

clock_t __wrap_clock(void)
{
    return 1;
}
