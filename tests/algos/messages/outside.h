/* Signals between ranks that do not go through MPI, so that a rank can wait outside it. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_OUTSIDE_H
#define PGS_TESTS_ALGOS_MESSAGES_OUTSIDE_H

#include <stdbool.h>

/* Collective over MPI_COMM_WORLD, which must lie within one machine. */
void outside_open(void);

/* Signals add up, and each wait takes one. A wait fails after a minute. */
void outside_signal(int world_rank);
void outside_wait(void);
bool outside_try_wait(void);

#endif
