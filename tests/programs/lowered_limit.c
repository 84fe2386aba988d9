/* Maps most of a limit on address space that was lowered other than by its own call of the C
 * library.
 *
 * lowered_limit child: a child does so as soon as its parent has lowered the child's limit.
 *
 * lowered_limit unseen: it does so soon after a call that no probe knows, while a thread waits. */
#include "hazards/hazard.h"

#include <sys/epoll.h>
#include <sys/resource.h>

static const struct rlimit LIMIT = {800 << 20, 800 << 20};
static int go[2];

static bool can_map(void)
{
    return mmap(NULL, 400 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static int limit_child(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!(read(go[0], &(char){0}, 1) == 1 && can_map() && leaf(0)));
    CHECK(prlimit(child, RLIMIT_AS, &LIMIT, NULL) == 0 && write(go[1], "", 1) == 1);
    return status_of(child);
}

static void *await_go(void *unused)
{
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, go[0], &event) == 0);
    CHECK(epoll_wait(poller, &event, 1, -1) == 1);
    return NULL;
}

static int limit_unseen(void)
{
    pthread_t waiter = start_thread_at(await_go, NULL);
    long (*volatile call)(long, ...) = syscall;
    CHECK(call(SYS_prlimit64, 0, RLIMIT_AS, &LIMIT, NULL) == 0);
    while (!can_map())
        CHECK(usleep(1000) == 0);
    CHECK(write(go[1], "", 1) == 1);
    join(waiter);
    return !leaf(0);
}

int main(int argc, char **argv)
{
    CHECK(pipe(go) == 0);
    return strcmp(argv[1], "child") == 0 ? limit_child() : limit_unseen();
}
