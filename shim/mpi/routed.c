/* The C entry points of the collectives that pgshim runs itself. */
#include "shim/mpi/collective.h"
#include "shim/mpi/comms.h"
#include "shim/mpi/describe.h"
#include "shim/route/router.h"

enum shortcut {
    RAN,
    FOR_HOST, /* and nothing else is to be done about it */
    NO_SHORTCUT
};

/* The two common cases: a valid call like the last one on its communicator, and a reduction without
 * a kernel. Here `call` never reaches memory, since all that reads it is inline. */
PGS_INLINE enum shortcut take_shortcut(const struct pgs_mpi_call *call, int *code)
{
    const enum pgs_coll coll = (enum pgs_coll)call->entry->shape;
    struct pgs_reduction reduction = {0};
    if (pgs_coll_reduces(coll) && !pgs_predefined_reduction(call->datatype, call->op, &reduction))
        return pgs_mpi_needs_care() ? NO_SHORTCUT : FOR_HOST;
    struct pgs_team *team = pgs_mpi_cached_team(call->comm);
    if (!team || !team->choices)
        return NO_SHORTCUT;

    struct pgs_op op;
    struct pgs_task task;
    if (pgs_mpi_describe(call, coll, call->entry->large, team->rank, team->facts.size, &op,
                         &task.error) != PGS_MPI_VALID)
        return NO_SHORTCUT;
    op.reduction = reduction;
    if (!pgs_route_as_before(&task, team, &op))
        return NO_SHORTCUT;
    *code = pgs_mpi_run(&task, call->entry->name);
    return RAN;
}

#define ROUTED(Symbol, Name, width, shape, ...)                                         \
    PGS_ENTRY(Symbol, Name, width, COLLECTIVE, shape, __VA_ARGS__)                      \
    PGS_INTERPOSE(MPI_##Symbol)(PGS_PARAMS(width, __VA_ARGS__))                         \
    {                                                                                   \
        int code = MPI_SUCCESS;                                                         \
        enum shortcut taken = take_shortcut(PGS_THIS_CALL(Symbol, __VA_ARGS__), &code); \
        if (PGS_LIKELY(taken == RAN))                                                   \
            return code;                                                                \
        if (taken == FOR_HOST)                                                          \
            return NEXT(Symbol)(__VA_ARGS__);                                           \
        return pgs_mpi_collective(PGS_THIS_CALL(Symbol, __VA_ARGS__));                  \
    }

#define PGS_ROUTED(Name, name, ...) ROUTED(Name, Name, INT, __VA_ARGS__)
#if MPI_VERSION >= 4
#define PGS_ROUTED_C(Name, name, ...) \
    ROUTED(Name, Name, INT, __VA_ARGS__) ROUTED(Name##_c, Name, LARGE, __VA_ARGS__)
#else
#define PGS_ROUTED_C PGS_ROUTED
#endif

#include "shim/mpi/calls.def"
