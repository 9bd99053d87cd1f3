/* The router, which both doors share: it takes a descriptor and picks the path. */
#ifndef PGS_SHIM_ROUTE_ROUTER_H
#define PGS_SHIM_ROUTE_ROUTER_H

#include "core/engine/task.h"

/* Collective and blocking: makes a cold team READY, or on all members HOST_ONLY. */
void pgs_router_set_up(struct pgs_team *team);

/* Local: frees all that the team holds, in any state. */
void pgs_router_tear_down(struct pgs_team *team);

/* A team's last choice for each collective, since programs repeat their calls. */
struct pgs_choices {
    struct pgs_choice {
        size_t bytes;
        struct pgs_reduction reduction;
        const struct pgs_algorithm *algorithm;
    } last[PGS_COLLS];
};

/* The two halves of pgs_route. The first works only for a call like the last, on pgshim's paths. */
PGS_INLINE bool pgs_route_as_before(struct pgs_task *task, struct pgs_team *team,
                                    const struct pgs_op *op)
{
    const struct pgs_choice *last = team->choices ? &team->choices->last[op->coll] : NULL;
    if (!last || !last->algorithm || last->bytes != op->bytes ||
        last->reduction.elem != op->reduction.elem || last->reduction.op != op->reduction.op)
        return false;
    pgs_task_init(task, team, op, last->algorithm);
    return true;
}

void pgs_route_afresh(struct pgs_task *task, struct pgs_team *team, const struct pgs_op *op,
                      const struct pgs_algorithm *host);

/* Prepares `task` to run `op`; the caller then calls task->algorithm->start. `host` is the door's
 * way to let the host run a descriptor. A cold team may be set up first, so it needs a blocking
 * call. Looks at no buffer: see pgs_gpu_wrap. */
PGS_INLINE void pgs_route(struct pgs_task *task, struct pgs_team *team, const struct pgs_op *op,
                          const struct pgs_algorithm *host)
{
    if (PGS_UNLIKELY(!pgs_route_as_before(task, team, op)))
        pgs_route_afresh(task, team, op, host);
}

#endif
