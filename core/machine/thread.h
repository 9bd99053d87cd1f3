#ifndef PGS_CORE_MACHINE_THREAD_H
#define PGS_CORE_MACHINE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes none of the program's signals. Returns what pthread_create does. */
int pgs_thread_start(pthread_t *thread, void *(*run)(void *), void *argument, const char *name);

/* A thread is a stranger until it has been vouched for. */
void pgs_threads_vouch_for_all(void);
void pgs_thread_vouch_for_itself(void);

/* True also if that cannot be told. */
bool pgs_threads_include_a_stranger(void);

#endif
