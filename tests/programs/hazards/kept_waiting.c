/* kept_waiting LIBRARY FIFO: one thread makes calls without end, while another loads a library that
 * the launcher cannot plan before FIFO has been opened. A third makes no calls. It opens FIFO once
 * it has found the first one stopped many times in a row. */
#include "hazard.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>

#define LOOKS_IN_A_ROW 50

static atomic_long caller;
static atomic_bool is_looking, is_loaded;

PROBED void *call_on(void *unused)
{
    caller = syscall(SYS_gettid);
    long calls = 0;
    while (!is_loaded)
        calls = leaf(calls);
    expect("call_on", "leaf", calls);
    return unused;
}

PROBED void *look_on(void *fifo)
{
    char text[512];
    CHECK(snprintf(text, sizeof text, "/proc/self/task/%ld/stat", caller) > 0);
    int fd = open(text, O_RDONLY);
    is_looking = true;
    for (int in_a_row = 0; in_a_row < LOOKS_IN_A_ROW; usleep(1000)) {
        ssize_t size = pread(fd, text, sizeof text - 1, 0);
        CHECK(size > 0);
        text[size] = '\0';
        in_a_row = strstr(text, ") t ") ? in_a_row + 1 : 0;
    }
    CHECK(close(open(fifo, O_WRONLY)) == 0);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    pthread_t calling = start_thread_at(call_on, NULL);
    while (!caller)
        usleep(1000);
    pthread_t looking = start_thread_at(look_on, argv[2]);
    while (!is_looking)
        usleep(1000);
    CHECK(dlopen(argv[1], RTLD_NOW));
    is_loaded = true;
    join(calling);
    join(looking);
    return 0;
}
