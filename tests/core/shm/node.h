/* The ranks of a node in one process, without MPI. Link with NODE_TEST_WRAPS, which wrap the few
 * functions that would call it. */
#ifndef PGS_TESTS_CORE_SHM_NODE_H
#define PGS_TESTS_CORE_SHM_NODE_H

#include "core/shm/pool.h"

/* The rank that this thread acts for. */
extern _Thread_local int node_rank;

/* Gives each of `size` ranks its pool. */
void node_open(int size);
void node_close(void);

/* Sets up a team of all ranks, and returns each rank's side of it. */
struct pgs_team *node_new_team(void);
void node_free_team(struct pgs_team *team);

/* Runs the function for each rank, on a thread of its own. */
void node_run(void (*function)(void *context), void *context);

/* Whether the address lies in a shared file that is still mapped. */
bool node_is_shared(const void *address);

#endif
