/* A team's GPU state, made at its first call that needs any, and the phases of a wrapped task:
 *
 *     wrap.c          the ranks vote on where their buffers are
 *     nccl_path.c     they survey their links, start NCCL and run the collective there; or
 *     staged_path.c   each rank takes its own device data through host memory */
#ifndef PGS_GPU_TEAM_H
#define PGS_GPU_TEAM_H

#include <pthread.h>

#include "core/settings/settings.h"
#include "gpu/clique.h"
#include "gpu/copier.h"
#include "gpu/links.h"
#include "gpu/pool.h"
#include "gpu/turn.h"
#include "gpu/vote.h"

struct pgs_gpu_team;

/* Does a bounded amount of the wrapped task's work. */
typedef enum pgs_step pgs_phase(struct pgs_gpu_team *gpu);

struct pgs_gpu_team {
    struct pgs_team *team;

    /* Equal on all ranks. */
    size_t large_calls;
    bool uses_gpus; /* some member does, so every large call votes */
    bool surveyed;
    enum pgs_link link;              /* the worst, once surveyed */
    const char *_Atomic nccl_is_off; /* why, once that is final */
    uint64_t proven[PGS_COLLS]; /* a bit for each power of two at which NCCL has run the call */

    /* This rank's own. */
    struct pgs_context *surveyed_context; /* NCCL serves buffers in this context only */
    struct pgs_clique clique;
    struct pgs_pin segment; /* the team's shared memory */
    size_t segment_share;   /* of the limit on pinned memory */
    struct pgs_exchange *exchange;

    /* streamed.c. Its tasks overlap each other, but never one of those below. */
    pthread_mutex_t lock; /* for the clique and `followed` */
    int followed;         /* tasks that one of the program's streams waits for */
    atomic_bool captured; /* the clique's stream may be part of a capture */

    /* The task under way. */
    struct pgs_task *task;
    pgs_phase *phase; /* resumes once the vote, if any, has closed */
    struct pgs_vote vote;
    struct pgs_context *send_context, *recv_context; /* NULL for host memory */
    struct pgs_context *context;                     /* either of them */
    size_t bytes;                        /* of a block, on average; equal on all ranks */
    const struct pgs_algorithm *steered; /* agreed to replace the routed algorithm, or NULL */

    /* nccl_path.c */
    int64_t *identities;
    struct pgs_turn turn;
    int64_t voted_at, began_at;
    enum pgs_step own_part;
    struct pgs_stage *saved_input; /* that a reduction overwrites, until NCCL has proved itself */

    /* staged_path.c */
    struct pgs_task inner; /* the routed algorithm's */
    bool inner_running;
    struct pgs_op moved_op;
    struct pgs_copier copier;
    struct pgs_stage *stage;
    const char *why_staged; /* for the report, where NCCL was the first choice */
};

static inline enum pgs_step pgs_gpu_go_on(struct pgs_gpu_team *gpu, pgs_phase *phase)
{
    gpu->phase = phase;
    return phase(gpu);
}

/* Sums `count` values over the team, in place, and then goes on with a phase. */
enum pgs_step pgs_gpu_ask(struct pgs_gpu_team *gpu, int64_t *values, size_t count, pgs_phase *then);

/* For a failure on this rank that its peers cannot be told of. They would wait for ever or compute
 * with wrong data, so it ends the job, unless the rank has no peers. */
enum pgs_step pgs_gpu_give_up(struct pgs_task *task);

/* Whether NCCL has the reduction, if any; can take this rank's way of being in place, if any; and
 * has run a call of that kind and size. */
bool pgs_nccl_has(const struct pgs_op *op);
bool pgs_nccl_takes_overlap(const struct pgs_op *op);
bool pgs_nccl_has_proved(const struct pgs_gpu_team *gpu, const struct pgs_op *op);

/* In stream order NCCL runs every size, since staging makes the CPU wait for the GPU. */
enum pgs_switch pgs_nccl_setting(const struct pgs_task *task);

/* Every rank has device buffers that NCCL can take. */
enum pgs_step pgs_nccl_path(struct pgs_gpu_team *gpu);

/* Ends NCCL on this rank, in any state. Returns whether it has let go of the buffers. */
bool pgs_nccl_path_abandon(struct pgs_gpu_team *gpu);

enum pgs_step pgs_staged_path(struct pgs_gpu_team *gpu);
bool pgs_staged_path_inspect(struct pgs_gpu_team *gpu, struct pgs_rank_list *missing);
bool pgs_staged_path_abandon(struct pgs_gpu_team *gpu);

#endif
