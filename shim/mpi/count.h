/* What the report learns of a call that the router does not take. */
#ifndef PGS_SHIM_MPI_COUNT_H
#define PGS_SHIM_MPI_COUNT_H

#include "core/host/job.h"
#include "core/report/counters.h"
#include "core/report/report.h"
#include "core/settings/settings.h"
#include "shim/mpi/carry.h"
#include "shim/mpi/polls.h"
#include "shim/teams/comms.h"

/* Counts any call that has returned `code`. The event has its name, beginning and path, and its
 * detail unless the host has run it for the usual reason. */
void pgs_mpi_count(const struct pgs_mpi_call *call, struct pgs_event *event, int code);

const char *pgs_mpi_usual_reason(enum pgs_mpi_family family, MPI_Comm valid_comm);

/* Whether its status tells what the wildcards have stood for. */
PGS_INLINE bool pgs_mpi_finds_source(enum pgs_mpi_family family)
{
    return family == PGS_MPI_RECV || family == PGS_MPI_MRECV || family == PGS_MPI_SENDRECV ||
           family == PGS_MPI_PROBE;
}

PGS_INLINE bool pgs_mpi_is_persistent(enum pgs_mpi_family family)
{
    return family == PGS_MPI_SEND_INIT || family == PGS_MPI_RECV_INIT || family == PGS_MPI_START;
}

/* ---- The quick way ----
 *
 * It is for a call about messages, where counting is all the care that it needs and the host need
 * not be asked about its arguments. All of this is inlined, so that `call` never reaches memory. */

PGS_INLINE bool pgs_mpi_may_count_quickly(enum pgs_mpi_family family)
{
    return pgs_mpi_is_about_messages(family) && !pgs_mpi_is_persistent(family) &&
           pgs_mpi_only_counts && !pgs_gpu_possible();
}

/* False for a derived type. */
PGS_INLINE bool pgs_mpi_measure_quickly(const struct pgs_mpi_call *call, size_t *bytes)
{
    const bool has_sendbuf =
        pgs_mpi_names_dest(call->entry->family) && call->entry->shape != PGS_REPLACE;
    const int64_t count = has_sendbuf ? call->sendcount : call->recvcount;
    const uintptr_t type = (uintptr_t)(has_sendbuf ? call->sendtype : call->recvtype);
    *bytes = count > 0 ? (size_t)count * pgs_predefined(type)->size : 0;
    return count <= 0 || *bytes > 0;
}

PGS_INLINE bool pgs_mpi_may_forward_quickly(const struct pgs_mpi_call *call)
{
    return !pgs_job.crowded && !pgs_mpi_poll_needs_care(call->entry->family) &&
           (!call->comm || !pgs_mpi_carries || pgs_comm_cached_record(call->comm));
}

PGS_INLINE void pgs_mpi_count_quickly(const struct pgs_mpi_call *call, enum pgs_path path,
                                      size_t bytes, int64_t began, int code)
{
    const enum pgs_mpi_family family = call->entry->family;
    const bool succeeded = code == MPI_SUCCESS;
    MPI_Comm comm = succeeded && call->comm ? call->comm : MPI_COMM_NULL;
    const struct pgs_event event = {
        .call = call->entry->name,
        .path = path,
        .detail = path == PGS_PATH_SHM ? "point-to-point" : pgs_mpi_usual_reason(family, comm),
        .sent = succeeded && pgs_mpi_names_dest(family),
        .bytes = succeeded ? bytes : 0,
        .began = began,
        .comm = comm,
        .to.rank = call->dest};
    pgs_count(&event, false);
}

#endif
