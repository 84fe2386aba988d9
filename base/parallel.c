#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/cores.h"

struct team {
    parallel_work *work;
    void *context;
    size_t pieces;
    atomic_size_t next_piece, next_worker;
};

size_t parallel_workers(size_t wanted)
{
    return wanted <= 1 ? 1 : MIN(MIN(wanted, PARALLEL_MAX_WORKERS), cores_available());
}

static void take_pieces(struct team *team, size_t worker)
{
    for (size_t piece; (piece = team->next_piece++) < team->pieces;)
        team->work(team->context, piece, worker);
}

static void *help(void *context)
{
    struct team *team = context;
    take_pieces(team, ++team->next_worker);
    return NULL;
}

void parallel_run(size_t workers, size_t pieces, parallel_work *work, void *context)
{
    struct team team = {work, context, pieces, 0, 0};
    pthread_t helpers[PARALLEL_MAX_WORKERS];
    size_t count = 0;
    while (count + 1 < MIN(workers, pieces) &&
           pthread_create(&helpers[count], NULL, help, &team) == 0)
        count++;
    take_pieces(&team, 0);
    while (count)
        pthread_join(helpers[--count], NULL);
}
