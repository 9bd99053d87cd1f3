/* From a description to the MPI function. */
#include <ctype.h>
#include <stdio.h>

#include "tests/shim/mpi/call.h"
#include "tests/support/mpi_suite.h"

#define LIST(...) __VA_ARGS__
#if MPI_VERSION >= 4
#define SIZED(name, plain, wide) (call->large ? MPI_##name##_c wide : MPI_##name plain)
#else
#define SIZED(name, plain, wide) MPI_##name plain
#endif
#if HAS_MPI_40
#define PERSISTENT(Name, plain, wide)                            \
    SIZED(Name##_init, (LIST plain, MPI_INFO_NULL, call->later), \
          (LIST wide, MPI_INFO_NULL, call->later))
#else
#define PERSISTENT(Name, plain, wide) MPI_ERR_OTHER
#endif
#define FORM(Name, name, plain, wide)                   \
    (!call->later       ? SIZED(Name, plain, wide)      \
     : call->persistent ? PERSISTENT(Name, plain, wide) \
                        : SIZED(I##name, (LIST plain, call->later), (LIST wide, call->later)))
#define EITHER(Name, name, ...) FORM(Name, name, (__VA_ARGS__), (__VA_ARGS__))

/* A side's arguments when its blocks are even, and when they are ragged. */
#define EVEN(side) (side)->counts[0], (side)->datatype
#define USED(side, array) ((side)->blocks ? (side)->array : NULL)
#define RAGGED(side) USED(side, counts), USED(side, displs), (side)->datatype
#define WIDE(side) USED(side, wide_counts), USED(side, wide_displs), (side)->datatype

const char *call_name(const struct call *call)
{
    static const char *const names[PGS_COLLS] = {
        [PGS_BARRIER] = "MPI_Barrier",
        [PGS_BCAST] = "MPI_Bcast",
        [PGS_REDUCE] = "MPI_Reduce",
        [PGS_ALLREDUCE] = "MPI_Allreduce",
        [PGS_GATHER] = "MPI_Gather",
        [PGS_SCATTER] = "MPI_Scatter",
        [PGS_ALLGATHER] = "MPI_Allgather",
        [PGS_ALLTOALL] = "MPI_Alltoall",
        [PGS_REDUCE_SCATTER_BLOCK] = "MPI_Reduce_scatter_block",
        [PGS_REDUCE_SCATTER] = "MPI_Reduce_scatter",
        [PGS_GATHERV] = "MPI_Gatherv",
        [PGS_SCATTERV] = "MPI_Scatterv",
        [PGS_ALLGATHERV] = "MPI_Allgatherv",
        [PGS_ALLTOALLV] = "MPI_Alltoallv",
        [PGS_ALLTOALLW] = "MPI_Alltoallw",
        [PGS_SCAN] = "MPI_Scan",
        [PGS_EXSCAN] = "MPI_Exscan",
    };
    static _Thread_local char other[40];
    const char *name = names[call->coll];
    if (!call->later)
        return name;
    if (call->persistent)
        (void)snprintf(other, sizeof other, "%s_init", name);
    else
        (void)snprintf(other, sizeof other, "MPI_I%c%s", tolower(name[4]), name + 5);
    return other;
}

static int invoke_barrier(const struct call *call)
{
#if HAS_MPI_40
    if (call->later && call->persistent)
        return MPI_Barrier_init(call->comm, MPI_INFO_NULL, call->later);
#endif
    return call->later ? MPI_Ibarrier(call->comm, call->later) : MPI_Barrier(call->comm);
}

static int invoke_reduction(const struct call *call, const void *in, void *out,
                            const struct side *input)
{
    MPI_Datatype type = input->datatype;
    MPI_Op op = call->op == PGS_USER ? side_user_op() : op_handle(call->op);
    int count = input->counts[0];
    switch (call->coll) {
    case PGS_REDUCE:
        return EITHER(Reduce, reduce, in, out, count, type, op, call->root, call->comm);
    case PGS_ALLREDUCE:
        return EITHER(Allreduce, allreduce, in, out, count, type, op, call->comm);
    case PGS_SCAN:
        return EITHER(Scan, scan, in, out, count, type, op, call->comm);
    case PGS_EXSCAN:
        return EITHER(Exscan, exscan, in, out, count, type, op, call->comm);
    case PGS_REDUCE_SCATTER_BLOCK:
        return EITHER(Reduce_scatter_block, reduce_scatter_block, in, out, count, type, op,
                      call->comm);
    default:
        return FORM(Reduce_scatter, reduce_scatter, (in, out, input->counts, type, op, call->comm),
                    (in, out, input->wide_counts, type, op, call->comm));
    }
}

/* A side as the arguments of a `w` form. tests/shim/mpi/alltoallw.c has types that differ. */
struct typed {
    int displs[MOST_RANKS];
    MPI_Aint wide_displs[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
};

static struct typed typed_of(const struct side *side)
{
    struct typed typed = {0};
    for (int block = 0; block < side->blocks; block++) {
        typed.wide_displs[block] = typed.displs[block] = side->displs[block] * (int)side->extent;
        typed.types[block] = side->datatype;
    }
    return typed;
}

static int invoke_alltoallw(const struct call *call, const void *in, void *out,
                            const struct side *send, const struct side *recv)
{
    static _Thread_local struct typed from, to; /* a nonblocking call may read them later */
    from = typed_of(send);
    to = typed_of(recv);
    return FORM(Alltoallw, alltoallw,
                (in, send->counts, from.displs, from.types, out, recv->counts, to.displs, to.types,
                 call->comm),
                (in, send->wide_counts, from.wide_displs, from.types, out, recv->wide_counts,
                 to.wide_displs, to.types, call->comm));
}

int call_invoke(const struct call *call, const struct side *send, const struct side *recv)
{
    const void *in = send->blocks ? send->base : MPI_IN_PLACE;
    void *out = recv->blocks ? recv->base : MPI_IN_PLACE;
    if (pgs_coll_fans_out(call->coll) && !send->blocks)
        in = NULL;
    if (pgs_coll_fans_in(call->coll) && !recv->blocks)
        out = NULL;
    const struct side *only = send->blocks ? send : recv;
    MPI_Comm comm = call->comm;
    int root = call->root;

    switch (call->coll) {
    case PGS_BARRIER:
        return invoke_barrier(call);
    case PGS_BCAST:
        return EITHER(Bcast, bcast, only->base, EVEN(only), root, comm);
    case PGS_GATHER:
        return EITHER(Gather, gather, in, EVEN(send), out, EVEN(recv), root, comm);
    case PGS_SCATTER:
        return EITHER(Scatter, scatter, in, EVEN(send), out, EVEN(recv), root, comm);
    case PGS_ALLGATHER:
        return EITHER(Allgather, allgather, in, EVEN(send), out, EVEN(recv), comm);
    case PGS_ALLTOALL:
        return EITHER(Alltoall, alltoall, in, EVEN(send), out, EVEN(recv), comm);
    case PGS_GATHERV:
        return FORM(Gatherv, gatherv, (in, EVEN(send), out, RAGGED(recv), root, comm),
                    (in, EVEN(send), out, WIDE(recv), root, comm));
    case PGS_SCATTERV:
        return FORM(Scatterv, scatterv, (in, RAGGED(send), out, EVEN(recv), root, comm),
                    (in, WIDE(send), out, EVEN(recv), root, comm));
    case PGS_ALLGATHERV:
        return FORM(Allgatherv, allgatherv, (in, EVEN(send), out, RAGGED(recv), comm),
                    (in, EVEN(send), out, WIDE(recv), comm));
    case PGS_ALLTOALLV:
        return FORM(Alltoallv, alltoallv, (in, RAGGED(send), out, RAGGED(recv), comm),
                    (in, WIDE(send), out, WIDE(recv), comm));
    case PGS_ALLTOALLW:
        return invoke_alltoallw(call, in, out, send, recv);
    default:
        return invoke_reduction(call, in, out, only);
    }
}
