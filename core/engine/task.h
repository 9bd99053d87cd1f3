/* A task is one operation on its way through one algorithm. Every request holds one, and an
 * algorithm that is made of others nests further tasks. */
#ifndef PGS_CORE_ENGINE_TASK_H
#define PGS_CORE_ENGINE_TASK_H

#include <stdalign.h>

#include "core/engine/team.h"
#include "core/host/status.h"
#include "core/report/report.h"
#include "core/types/op.h"

enum pgs_step {
    PGS_STEP_DONE,
    PGS_STEP_MOVED, /* step again at once */
    PGS_STEP_IDLE,  /* waiting for someone else */
    PGS_STEP_FAILED /* see task->error; the task no longer touches the buffers */
};

struct pgs_task;

struct pgs_algorithm {
    const char *name;
    enum pgs_path path;
    bool takes_movers;  /* unless it reduces; otherwise its buffers must be host memory */
    bool reads_buffers; /* on the host path, with the CPU: even a CUDA-aware host needs staging */
    bool blocks;        /* `start` is a blocking call of the host, and ends the task */
    bool parks;         /* once started it needs no steps, and ends with pgs_task_finish */

    /* Whether it can run the operation. Pure; reads only coll, reduction, bytes and the facts. */
    bool (*can_run)(const struct pgs_op *op, const struct pgs_facts *facts);
    /* Sets up task->state and takes the first step. */
    enum pgs_step (*start)(struct pgs_task *task);
    /* Does a bounded amount of work and never waits. */
    enum pgs_step (*step)(struct pgs_task *task);
    /* Optional. Looks into a long idle spell: adds the team ranks that the task waits for, and
     * fails if it can never finish (a peer died, or is in another call). */
    bool (*inspect)(struct pgs_task *task, struct pgs_rank_list *missing);
    /* Optional. Gives up an unfinished task, which is never stepped again. Returns false if someone
     * else (the host, a peer) may still touch the buffers. */
    bool (*abandon)(struct pgs_task *task);
    /* Optional. The same for a task that was never started. */
    void (*discard)(struct pgs_task *task);
};

/* A program's own call of the host, which can be made on the buffers of another descriptor. */
struct pgs_original {
    int (*call)(const struct pgs_original *original, const struct pgs_op *op);
};

#define PGS_TASK_STATE 192

/* The tasks of one team run one after another, and a started task does not move in memory. A step
 * may hand the task to another algorithm, so always call through `algorithm`. */
struct pgs_task {
    const struct pgs_op *op;
    struct pgs_team *team;
    const struct pgs_algorithm *algorithm;
    const char *detail;   /* for the report: the algorithm's name, or why the host runs the call */
    enum pgs_path path;   /* for the report */
    bool staged;          /* for the report: device data went through host memory */
    bool on_copies;       /* it may be given up, so the host must not be lent its buffers */
    bool cancel;          /* a receive should end with PGS_ERR_CANCELLED, unless it has matched */
    bool posted;          /* set by a step once the host needs no further one to serve the peers */
    bool on_device;       /* set by a step while it waits for a stream or a copy */
    bool in_stream_order; /* the program has promised what gpu/streamed.h needs */
    bool synchronous;     /* a send must not end before a receive has matched it */
    bool parked;          /* its request is; under pgs_lock */
    bool is_part;         /* a message that belongs to a collective: see parts.h */
    bool marked;          /* scratch for a holder of pgs_lock, who leaves it false */
    atomic_bool finished; /* by the transport, whose release publishes the outcome */
    const struct pgs_original *original; /* or NULL */
    struct pgs_pipe *pipe;               /* for a parked task's buffer on a device, or NULL */
    struct pgs_envelope envelope;
    alignas(16) unsigned char state[PGS_TASK_STATE];
    struct pgs_error error;
};

/* The task's state as the algorithm's own struct, which must be declared may_alias. */
#define PGS_STATE(task, type)                                                 \
    __extension__({                                                           \
        _Static_assert(sizeof(type) <= PGS_TASK_STATE, "the state must fit"); \
        (type *)(task)->state;                                                \
    })
#define PGS_MAY_ALIAS __attribute__((may_alias))

static inline void pgs_task_assign(struct pgs_task *task, const struct pgs_algorithm *algorithm)
{
    task->algorithm = algorithm;
    task->detail = algorithm->name;
    task->path = algorithm->path;
}

/* `algorithm` may be NULL, and assigned later. */
static inline void pgs_task_init(struct pgs_task *task, struct pgs_team *team,
                                 const struct pgs_op *op, const struct pgs_algorithm *algorithm)
{
    task->op = op;
    task->team = team;
    task->staged = task->on_copies = task->cancel = task->posted = task->on_device = false;
    task->in_stream_order = task->synchronous = task->parked = task->is_part = false;
    task->marked = false;
    atomic_store_explicit(&task->finished, false, memory_order_relaxed);
    task->original = NULL;
    task->pipe = NULL;
    task->error.code = PGS_OK;
    if (algorithm)
        pgs_task_assign(task, algorithm);
}

static inline bool pgs_step_is_final(enum pgs_step step)
{
    return step == PGS_STEP_DONE || step == PGS_STEP_FAILED;
}

/* How much of a block from team rank `sender` to keep. If not all, the task goes on but will fail.
 * A block that is shorter than its room is no error, because the hosts accept it too. */
size_t pgs_fitting_bytes(struct pgs_task *task, int sender, size_t sent, size_t room);

/* Records the error of a rank whose own send and receive blocks differ in size. */
PGS_COLD void pgs_task_refuse_uneven(struct pgs_task *task);

/* What a step returns when it has obeyed `cancel`. */
PGS_COLD enum pgs_step pgs_task_cancelled(struct pgs_task *task);

/* Call the algorithm's optional functions. */
bool pgs_task_inspect(struct pgs_task *task, struct pgs_rank_list *missing);
bool pgs_task_abandon(struct pgs_task *task);

#endif
