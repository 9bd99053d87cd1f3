/* A profiler behind pgshim, whose MPI_Comm_free lets a test act between the host's and pgshim's. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_AFTER_FREE_H
#define PGS_TESTS_ALGOS_MESSAGES_AFTER_FREE_H

__attribute__((visibility("default"))) void after_next_free(void (*action)(void));

#endif
