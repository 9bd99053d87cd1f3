/* One thread's part in a plan: it sends and receives in random ways that cannot deadlock, and
 * checks each status and buffer against the plan. */
#ifndef PGS_TESTS_ALGOS_MESSAGES_LANE_H
#define PGS_TESTS_ALGOS_MESSAGES_LANE_H

#include "tests/algos/messages/plan.h"

struct lane {
    /* Filled by the caller. */
    struct plan plan;
    MPI_Comm comm;
    int rank;
    uint64_t own;  /* the seed of this rank's own choices */
    bool any_tag;  /* no other lane is on the communicator */
    bool lockstep; /* equal on all ranks: they follow the list, so sends may block */

    int sends;
    struct payload sent[MOST_PLANNED];
    MPI_Request requests[MOST_PLANNED];
};

/* Between the two, messages may be pending. */
void lane_start(struct lane *lane);
void lane_finish(struct lane *lane);

#endif
