/* Whom a wait needs. A long wait shows that to the node's other ranks, so that the first of them to
 * time out can name a cycle. All ranks here are those of MPI_COMM_WORLD. */
#ifndef PGS_CORE_ENGINE_NEEDS_H
#define PGS_CORE_ENGINE_NEEDS_H

#include "core/engine/request.h"

/* Of a wait for many requests, only this many are asked. */
#define PGS_MOST_ASKED 256

/* Ranks may repeat. An exchange needs two. */
struct pgs_needs {
    size_t count;
    int ranks[2 * (1 + PGS_MOST_ASKED)];
};

/* Leaves out -1, and what does not fit. */
void pgs_needs_add(struct pgs_needs *needs, int rank);

/* Adds the ranks that a wait cannot end without. */
typedef void pgs_list_needs(void *context, struct pgs_needs *needs);

/* Adds those that have not come to an idle request, which is parked or this thread's to step. They
 * include -1 if any rank would do. */
void pgs_request_list_missing(struct pgs_request *request, struct pgs_rank_list *missing);

/* Those of them that cannot come while they wait for something else. */
void pgs_request_list_needs(struct pgs_request *request, struct pgs_needs *needs);

/* For a wait to call as often as it likes. It calls no MPI. */
void pgs_needs_show(pgs_list_needs *list, void *context, int64_t waited, int64_t now);

extern PGS_THREAD_LOCAL int64_t pgs_needs_shown_at; /* or 0 */

PGS_COLD void pgs_needs_withdraw(void);

/* For a wait that has got what it waited for. */
PGS_INLINE void pgs_needs_met(void)
{
    if (PGS_UNLIKELY(pgs_needs_shown_at))
        pgs_needs_withdraw();
}

#endif
