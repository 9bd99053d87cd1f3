/* How a multi-node algorithm is written as straight-line code, and yet never blocks.
 *
 * An algorithm is a schedule: a function that goes through the moves of one round, such as "reduce
 * inside the node, send, receive, wait, fold". When a move has to wait, the remaining moves do
 * nothing and the schedule returns. Once the wait is over it is called again from the top; the
 * moves already made do nothing, and the next one carries on. Hence two rules:
 *
 *  - every call for one round goes through the same moves in the same order;
 *  - a schedule touches memory only through a move, or under `if (pgs_plan_turn(plan))`.
 *
 * Data of any size passes, round by round, through two scratch areas that the team got at set-up,
 * so nothing is allocated during a call. An error that a schedule puts in the task fails the call
 * after its last round, and leaves the ranks in step. */
#ifndef PGS_ALGOS_NODES_PLAN_H
#define PGS_ALGOS_NODES_PLAN_H

#include "algos/nodes/map.h"
#include "algos/nodes/post.h"

struct pgs_plan;

/* Goes through the round at `at`, most often an offset in each block. The first is at 0. Returns
 * where the next is, or PGS_PLAN_END. A round ends only when all its messages have. */
typedef size_t pgs_schedule(struct pgs_plan *plan, size_t at);

#define PGS_PLAN_END SIZE_MAX

/* The counts and displacements of a `v` form inside the node: one of each for every seat. */
struct pgs_shares {
    int64_t *counts, *displs;
};

struct pgs_plan {
    /* For schedules. In `op`, a buffer with counts always has displacements. */
    const struct pgs_op *op;
    struct pgs_map map;
    char *scratch[2];
    size_t area; /* bytes in each scratch area; equal on all ranks */
    struct pgs_shares shares[2];
    int64_t *incoming; /* for an alltoallv: the bytes that each rank sends to this one */
    struct pgs_task *task;

    /* Where the schedule stands. */
    pgs_schedule *schedule;
    size_t at;
    size_t made;    /* moves of this round so far */
    size_t reached; /* moves that this call of the schedule has come to */
    enum {
        PGS_PLAN_FREE,
        PGS_PLAN_IN_NODE,   /* waiting for `inner` */
        PGS_PLAN_IN_FLIGHT, /* waiting for `post` */
        PGS_PLAN_BROKEN     /* for good: stray messages could match those of a later call */
    } state;
    bool lent; /* the host or a peer may use the scratch areas for ever */

    struct pgs_post post;
    struct pgs_op inner_op;
    struct pgs_task inner;
    struct pgs_op ragged_op; /* the caller's, with displacements added */
    int64_t *displs[2];
};

/* The members of struct pgs_algorithm. */
enum pgs_step pgs_plan_start(struct pgs_task *task, pgs_schedule *schedule);
enum pgs_step pgs_plan_step(struct pgs_task *task);
bool pgs_plan_inspect(struct pgs_task *task, struct pgs_rank_list *missing);
bool pgs_plan_abandon(struct pgs_task *task);

#define PGS_PLAN_METHODS                                                             \
    .path = PGS_PATH_MULTI_NODE, .step = pgs_plan_step, .inspect = pgs_plan_inspect, \
    .abandon = pgs_plan_abandon

/* Defines an algorithm for these collectives, from the file's function `schedule`. */
#define PGS_PLAN_ALGORITHM(symbol, name_, colls)                                    \
    static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)     \
    {                                                                               \
        return facts->nodes > 1 && PGS_COLL_BIT(op->coll) & (colls) &&              \
               pgs_reduction_is_regular(op->reduction);                             \
    }                                                                               \
    static enum pgs_step start(struct pgs_task *task)                               \
    {                                                                               \
        return pgs_plan_start(task, schedule);                                      \
    }                                                                               \
    const struct pgs_algorithm symbol = {name_, .can_run = can_run, .start = start, \
                                         PGS_PLAN_METHODS}

/* A move of the schedule's own: true once, when all moves before it have been made. */
static inline bool pgs_plan_turn(struct pgs_plan *plan)
{
    if (plan->state != PGS_PLAN_FREE || plan->reached++ < plan->made)
        return false;
    plan->made++;
    return true;
}

/* Start a message of at most `area` bytes. Between two waits there may be two for each member. */
void pgs_plan_send(struct pgs_plan *plan, int peer, const void *data, size_t bytes);
void pgs_plan_receive(struct pgs_plan *plan, int peer, void *data, size_t bytes);
void pgs_plan_receive_up_to(struct pgs_plan *plan, int peer, void *data, size_t bytes);

/* Waits for all messages started so far. */
void pgs_plan_wait(struct pgs_plan *plan);

/* Runs a collective among this node's members, while messages stay under way. The root is a seat.
 * `bytes` and the buffers' `blocks` are filled in here, so every seat may pass both buffers. */
void pgs_plan_inside(struct pgs_plan *plan, const struct pgs_op *op);

#endif
