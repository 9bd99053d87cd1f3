/* A round of random messages, on one thread or on several. The caller may run collectives between
 * its start and its end, and no other messages. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_ROUND_H
#define PGS_TESTS_ALGOS_MESSAGES_ROUND_H

#include "tests/support/mpi_suite.h"

struct round;

/* Collective over all of `comms`, of which it picks some. `shared` is equal on all ranks. */
struct round *round_start(const MPI_Comm *comms, int count, bool threads, uint64_t shared,
                          uint64_t own);

/* Returns how many messages this rank has received. */
int round_finish(struct round *round);

#endif
