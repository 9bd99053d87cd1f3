#include "core/machine/thread.h"

#include <signal.h>

int pgs_thread_start(pthread_t *thread, void *(*run)(void *unused), const char *name)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        pthread_setname_np(*thread, name);
    return failure;
}
