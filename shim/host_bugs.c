#include "shim/host_bugs.h"

/* Open MPI 4.1 hangs in an allgatherv whose ranks use datatypes of different sizes, saturates
 * sums of 8-bit and 16-bit integers, and compares MPI_OFFSET as unsigned. */
static bool open_mpi_may_break(const struct pgs_team *team, const struct pgs_op *op)
{
    if (op->coll == PGS_ALLGATHERV)
        return team->facts.size > 2;
    if (op->reduction.op == PGS_MIN || op->reduction.op == PGS_MAX)
        return op->reduction.elem == PGS_I64;
    return op->reduction.op == PGS_SUM && pgs_elem_size(op->reduction.elem) < 4;
}

/* MPICH 4.0 crashes in a large in-place reduce to any root but 0, can abort in a ragged in-place
 * reduce_scatter, ignores the displacement in an allgatherv on one rank, and truncates a long one
 * if the ranks' datatypes differ. Whether a call is in place is the root's secret, so all calls of
 * these shapes count. */
bool pgs_host_may_break(const struct pgs_team *team, const struct pgs_op *op)
{
    if (pgs_host.family == PGS_HOST_OPEN_MPI)
        return open_mpi_may_break(team, op);
    if (pgs_host.family != PGS_HOST_MPICH || pgs_host.major > 4)
        return false;
    if (op->coll == PGS_ALLGATHERV)
        return team->facts.size == 1 || op->bytes >= 8 * PGS_KIB;
    if (op->coll == PGS_REDUCE)
        return op->root != 0 && op->bytes > 2 * PGS_KIB;
    return op->coll == PGS_REDUCE_SCATTER && op->bytes * (size_t)team->facts.size > 64 * PGS_KIB;
}
