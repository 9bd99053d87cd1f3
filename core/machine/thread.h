#ifndef PGS_CORE_MACHINE_THREAD_H
#define PGS_CORE_MACHINE_THREAD_H

#include <pthread.h>

/* Starts a thread that takes none of the program's signals. Returns what pthread_create does. */
int pgs_thread_start(pthread_t *thread, void *(*run)(void *unused), const char *name);

#endif
