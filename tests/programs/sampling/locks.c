/* A thread named "holder" keeps the main thread waiting: for a global mutex while it computes, for
 * a mutex on the heap while it sleeps, for a shared mutex, and for things that are no mutex. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "burn.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t condition_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t shared_lock, *heap_lock;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t held;

/* It reads no CPU clock, which is where it would wait for a core on a busy machine. */
static NOINLINE void rebuild_table(void)
{
    spin(300 * 1000 * 1000);
    KEEP_FRAME();
}

static NOINLINE void doze(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 400 * MS}, NULL);
    KEEP_FRAME();
}

static NOINLINE void work_unlocked(void)
{
    burn(50 * MS);
    KEEP_FRAME();
}

static void hold(pthread_mutex_t *mutex, void (*work)(void))
{
    work_unlocked();
    pthread_mutex_lock(mutex);
    sem_post(&held);
    work();
    pthread_mutex_unlock(mutex);
}

static void *holder(void *unused)
{
    prctl(PR_SET_NAME, "holder");
    hold(&table_lock, rebuild_table);
    hold(heap_lock, doze);
    hold(&shared_lock, doze);
    return unused;
}

static void wait_for(pthread_mutex_t *mutex)
{
    sem_wait(&held);
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
}

static NOINLINE void wait_for_condition(void)
{
    int64_t end = now(CLOCK_REALTIME) + 300 * MS;
    struct timespec deadline = {end / (1000 * MS), end % (1000 * MS)};
    pthread_mutex_lock(&condition_lock);
    while (!pthread_cond_timedwait(&condition, &condition_lock, &deadline))
        continue;
    pthread_mutex_unlock(&condition_lock);
    KEEP_FRAME();
}

int main(void)
{
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared_lock, &shared);
    heap_lock = malloc(sizeof(pthread_mutex_t));
    pthread_mutex_init(heap_lock, NULL);
    printf("%p\n", (void *)heap_lock);
    sem_init(&held, 0, 0);

    pthread_t thread;
    pthread_create(&thread, NULL, holder, NULL);
    wait_for(&table_lock);
    wait_for(heap_lock);
    wait_for(&shared_lock);
    pthread_join(thread, NULL);
    wait_for_condition();
    free(heap_lock);
    return 0;
}
