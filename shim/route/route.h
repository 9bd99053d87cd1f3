/* The router: the one place that picks a collective's path, for both doors. */
#ifndef PGS_SHIM_ROUTE_ROUTE_H
#define PGS_SHIM_ROUTE_ROUTE_H

#include "core/engine/task.h"

/* How a collective was called, which is the same on all ranks. */
enum pgs_form {
    PGS_FORM_MPI, /* blocking, and there is a call of the program's own to pass on */
    PGS_FORM_BLOCKING,
    PGS_FORM_ASYNCHRONOUS
};

struct pgs_route {
    const struct pgs_algorithm *algorithm;
    const char *detail; /* the algorithm's name, or why the host runs the call */
};

/* Pure, and of `op` it reads only what is equal on all ranks. */
struct pgs_route pgs_route(const struct pgs_op *op, const struct pgs_facts *facts,
                           enum pgs_form form);

/* Likewise for a nonblocking or persistent collective of MPI's, on a team whose messages pgshim
 * carries: its schedule, or NULL for the host. Of the facts it reads only the size. */
const struct pgs_algorithm *pgs_route_schedule(const struct pgs_op *op,
                                               const struct pgs_facts *facts);

/* Whether the host's own collective may give another answer than the one that pgshim promises. */
bool pgs_host_may_err(const struct pgs_op *op, const struct pgs_facts *facts);

/* A rank that gives a user op the whole vector may hold the inputs of all ranks. */
bool pgs_has_room_for_inputs(const struct pgs_op *op, int size);

/* Whether ranks that disagree on `bytes` could take different paths, and so not find out. */
bool pgs_route_trusts_bytes(const struct pgs_op *op, const struct pgs_facts *facts);

#endif
