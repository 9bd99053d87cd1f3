/* The schedules: the algorithms of MPI's nonblocking, persistent and neighbourhood collectives.
 * They are made of messages (algos/messages/rounds.h), so unlike the board's they need no set-up
 * and any number of them may run at once, in any order. Their buffers are in host memory. */
#ifndef PGS_ALGOS_SCHEDULES_SCHEDULES_H
#define PGS_ALGOS_SCHEDULES_SCHEDULES_H

#include "core/engine/task.h"

extern const struct pgs_algorithm pgs_schedule_barrier, pgs_schedule_bcast, pgs_schedule_reduce;

/* Short reductions, scans and allgathers of equal blocks, on many ranks. */
extern const struct pgs_algorithm pgs_schedule_funnel;

/* Every other collective: those that only move blocks. */
extern const struct pgs_algorithm pgs_schedule_blocks;

/* The same among team->messages.neighbors, with a block for each of them. */
extern const struct pgs_algorithm pgs_schedule_neighbors;

/* The rank so many places on, for a distance of less than the team's size. */
static inline int pgs_rank_after(const struct pgs_team *team, int rank, int distance)
{
    return rank + distance - (rank + distance < team->facts.size ? 0 : team->facts.size);
}

/* Whether the receives that have ended brought so many bytes in all. If not, the task fails. */
static inline bool pgs_schedule_has_received(struct pgs_task *task, size_t bytes)
{
    return PGS_LIKELY(task->envelope.bytes == bytes) ||
           pgs_fail(&task->error, PGS_ERR_MISMATCH,
                    "rank %d %s %zu bytes, but another rank sent less; the counts must be equal",
                    task->team->rank, pgs_coll_reduces(task->op->coll) ? "reduces" : "sends",
                    task->op->bytes);
}

#endif
