/* Runs the real step functions of all ranks of the machine, one step each in turn, on this thread.
 */
#ifndef PGS_TESTS_ALGOS_SHM_SIMULATION_H
#define PGS_TESTS_ALGOS_SHM_SIMULATION_H

#include "tests/algos/shm/machine.h"
#include "tests/core/shm/node.h"
#include "tests/core/shm/plan.h"

/* One rank's side of one call. */
struct side {
    struct plan plan;
    struct plan_buffers buffers;
    struct pgs_op op;
    struct pgs_task task;
    enum pgs_step step;
    bool started;
    const struct side *after; /* it starts once this one has ended; or NULL */
};

/* Fills a side for each rank, with its input. Without an algorithm, the rules choose. */
void call_prepare(struct side *call, struct pgs_team *team, struct plan plan,
                  const struct pgs_algorithm *algorithm);

/* Checks every result, and frees the buffers. */
void call_verify(struct side *call);
void call_free(struct side *call);

/* Returns whether the side moved. */
bool simulate_step(struct side *side);

/* Steps the sides until all have ended, or fails if they never would. With a seed, each turn
 * passes over a few ranks, and sometimes for long. */
struct counts simulate_sides(struct side *sides, int count, uint64_t *seed);

/* All of that for one call. `ran` gets the algorithm that ended it, unless it is NULL. */
struct counts simulate(struct pgs_team *team, struct plan plan,
                       const struct pgs_algorithm *algorithm, uint64_t *seed, const char **ran);

#endif
