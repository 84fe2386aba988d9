#include "launcher/host/state_lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned depth;

void state_lock(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&mutex);
}

void state_unlock(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&mutex);
}
