/* The way from a door into the engine: a described request gets its algorithm, and is run or
 * queued. `order` names the CUDA stream that it must follow. The GPU layer may refuse a request
 * that has one; its task then holds the error, and its team knows nothing of it. */
#ifndef PGS_SHIM_ROUTE_SUBMIT_H
#define PGS_SHIM_ROUTE_SUBMIT_H

#include "algos/messages/messages.h"
#include "core/engine/wait.h"
#include "gpu/gpu.h"
#include "gpu/ordering.h"
#include "shim/route/route.h"

/* A team's last route for each collective, since programs repeat their calls. */
struct pgs_choices {
    struct pgs_choice {
        size_t bytes;
        struct pgs_reduction reduction;
        const struct pgs_algorithm *algorithm; /* never the host */
    } last[PGS_COLLS];
};

/* Gives a collective the algorithm of the last one like it, if there was one. */
PGS_INLINE bool pgs_assign_as_before(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const struct pgs_choices *choices = task->team->choices;
    const struct pgs_choice *last = choices ? &choices->last[op->coll] : NULL;
    if (!last || !last->algorithm || last->bytes != op->bytes ||
        last->reduction.elem != op->reduction.elem || last->reduction.op != op->reduction.op)
        return false;
    pgs_task_assign(task, last->algorithm);
    return true;
}

/* Gives any request its algorithm. A cold team may be set up first, which blocks. */
void pgs_assign(struct pgs_request *request, enum pgs_form form);

/* False if the request is refused. */
bool pgs_consider_devices(struct pgs_request *request, struct pgs_order *order);

/* pgs_request_run for a request that has its algorithm. `order` may be NULL. */
PGS_INLINE bool pgs_run(struct pgs_request *request, struct pgs_order *order, int64_t limit)
{
    if ((PGS_UNLIKELY(pgs_gpu_in_job) || pgs_gpu_possible()) &&
        !pgs_consider_devices(request, order))
        return true;
    return pgs_request_run(request, limit);
}

/* Whether a process group's message may do without a request: nothing else has a say in it. */
PGS_INLINE bool pgs_may_take_shortcut(const struct pgs_team *team)
{
    return team->messages.channels && !pgs_reporting && !pgs_gpu_in_job && !pgs_gpu_possible();
}

/* Assigns and submits an asynchronous request. Where no thread would post it later, and if it works
 * on a copy, this waits for the stream and the device. False if it is refused. */
bool pgs_submit(struct pgs_request *request, struct pgs_order *order);

#endif
