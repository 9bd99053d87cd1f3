/* A vote: a small sum over a team, taken step by step inside another task. */
#ifndef PGS_GPU_VOTE_H
#define PGS_GPU_VOTE_H

#include "core/engine/task.h"

struct pgs_vote {
    bool open;
    bool lent;         /* the host may still write the values of one that was dropped */
    int64_t tally[20]; /* room for the values of most votes */
    struct pgs_op op;
    struct pgs_task task;
};

/* Both return DONE, IDLE or FAILED; the error is in vote->task. The team must be READY. */
enum pgs_step pgs_vote_start(struct pgs_vote *vote, struct pgs_team *team, int64_t *values,
                             size_t count);
enum pgs_step pgs_vote_step(struct pgs_vote *vote);

/* Closes a vote whose task has failed or was abandoned. */
void pgs_vote_drop(struct pgs_vote *vote);

#endif
