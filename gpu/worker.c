#include "gpu/worker.h"

#include <semaphore.h>
#include <stdlib.h>

#include "core/machine/thread.h"

/* The caller owns the last three members, except from posting `asked` until it gets `answered`. */
struct pgs_worker {
    pthread_t thread;
    sem_t asked, answered;
    bool (*function)(void *); /* NULL ends the thread */
    void *argument;
    bool result;
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue; /* after a signal */
}

static void *serve(void *argument)
{
    struct pgs_worker *worker = argument;
    for (wait_for(&worker->asked); worker->function; wait_for(&worker->asked)) {
        worker->result = worker->function(worker->argument);
        sem_post(&worker->answered);
    }
    return NULL;
}

struct pgs_worker *pgs_worker_start(void)
{
    struct pgs_worker *worker = malloc(sizeof *worker);
    if (worker && sem_init(&worker->asked, 0, 0) == 0 && sem_init(&worker->answered, 0, 0) == 0 &&
        pgs_thread_start(&worker->thread, serve, worker, "pgshim-nccl") == 0)
        return worker;
    free(worker);
    return NULL;
}

bool pgs_worker_call(struct pgs_worker *worker, bool (*function)(void *), void *argument)
{
    if (!worker)
        return function(argument);
    worker->function = function;
    worker->argument = argument;
    sem_post(&worker->asked);
    wait_for(&worker->answered);
    return worker->result;
}

void pgs_worker_stop(struct pgs_worker *worker)
{
    if (!worker)
        return;
    worker->function = NULL;
    sem_post(&worker->asked);
    pthread_join(worker->thread, NULL);
    free(worker);
}
