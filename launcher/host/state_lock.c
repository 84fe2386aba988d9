#include "launcher/host/state_lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned depth;
static _Thread_local uint64_t uses;

void state_lock(void)
{
    uses++;
    if (depth++ == 0)
        pthread_mutex_lock(&mutex);
}

void state_unlock(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&mutex);
}

uint64_t state_lock_uses(void)
{
    return uses;
}
