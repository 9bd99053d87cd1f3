/* Stages collectives and messages around the host's call. A send copies out before it is posted; a
 * receive is posted at once, and copies in when it completes. */
#include "shim/mpi/staged.h"

#include <stdlib.h>

#include "core/host/job.h"
#include "shim/mpi/typed_blocks.h"

int pgs_mpi_transfer_failed(const struct pgs_mpi_transfer *transfer, const struct pgs_error *error)
{
    if (transfer->has_peers)
        pgs_mpi_fail_among_peers(transfer->name, error);
    return pgs_mpi_raise(transfer->name, transfer->comm, error);
}

int pgs_mpi_transfer_fill(struct pgs_mpi_transfer *transfer)
{
    struct pgs_error error;
    pgs_stage_fill(transfer->stage);
    return pgs_stage_wait(transfer->stage, &error) ? MPI_SUCCESS
                                                   : pgs_mpi_transfer_failed(transfer, &error);
}

static size_t bytes_received(const MPI_Status *status)
{
    int cancelled = 0;
    MPI_Count bytes = 0;
    PMPI(Test_cancelled)(status, &cancelled);
    if (!cancelled)
        PMPI(Get_elements_x)(status, MPI_BYTE, &bytes);
    return bytes > 0 ? (size_t)bytes : 0;
}

void pgs_mpi_delivery_begin(struct pgs_mpi_transfer *transfer, const MPI_Status *status)
{
    pgs_stage_drain(transfer->stage, transfer->counted ? bytes_received(status) : SIZE_MAX);
}

int pgs_mpi_delivery_end(struct pgs_mpi_transfer *transfer)
{
    struct pgs_error error;
    return pgs_stage_wait(transfer->stage, &error)
               ? MPI_SUCCESS
               : pgs_mpi_raise(transfer->name, transfer->comm, &error);
}

void pgs_mpi_transfer_close(struct pgs_mpi_transfer *transfer)
{
    pgs_stage_close(transfer->stage);
    pgs_mpi_release_typed(&transfer->buffers[PGS_SIDE_SEND], &transfer->buffers[PGS_SIDE_RECV],
                          NULL);
}

/* Hosts give one shared handle to all sends and collectives that are complete when posted. */
static bool is_complete_already(const struct pgs_mpi_call *call)
{
    int complete = 0;
    if (call->entry->family == PGS_MPI_ISEND || call->entry->family == PGS_MPI_ICOLLECTIVE)
        PMPI(Request_get_status)(*call->request, &complete, MPI_STATUS_IGNORE);
    return complete;
}

/* Takes the transfer over. */
static int run(struct pgs_mpi_call *call, struct pgs_mpi_transfer *transfer)
{
    MPI_Status status;
    if (transfer->counted && call->status == MPI_STATUS_IGNORE)
        call->status = &status;
    int code = transfer->persistent ? MPI_SUCCESS : pgs_mpi_transfer_fill(transfer);
    if (code == MPI_SUCCESS)
        code = pgs_mpi_forward(call);
    if (code == MPI_SUCCESS && call->request && !is_complete_already(call)) {
        transfer->request = *call->request;
        transfer->active = !transfer->persistent;
        pgs_mpi_track(transfer);
    } else {
        if (code == MPI_SUCCESS) {
            pgs_mpi_delivery_begin(transfer, call->status);
            code = pgs_mpi_delivery_end(transfer);
        }
        pgs_mpi_transfer_close(transfer);
    }
    call->status = NULL;
    return code;
}

static bool host_takes(const struct pgs_mpi_entry *entry)
{
    bool reduces = pgs_coll_reduces((enum pgs_coll)entry->shape);
    if (entry->family == PGS_MPI_LOCAL)
        reduces = true; /* it may be */
    return pgs_host_takes_devices(reduces && entry->family != PGS_MPI_COLLECTIVE);
}

static int stage_call(const struct pgs_mpi_call *call, bool *staged)
{
    const enum pgs_mpi_family family = call->entry->family;
    struct pgs_mpi_plan plan;
    struct pgs_stage *stage = NULL;
    struct pgs_error error;
    error.code = PGS_OK;
    if (pgs_mpi_plan(&plan, call, &error))
        pgs_stage_prepare(&stage, &plan.plan, &error);
    free(plan.neighbors);
    struct pgs_mpi_transfer transfer = {.stage = stage,
                                        .buffers = {plan.buffers[0], plan.buffers[1]},
                                        .name = call->entry->name,
                                        .comm = call->comm ? call->comm : MPI_COMM_WORLD,
                                        .has_peers = plan.has_peers,
                                        .counted = family >= PGS_MPI_RECV && !plan.plan.keeps_recv,
                                        .persistent = family == PGS_MPI_COLLECTIVE_INIT ||
                                                      family == PGS_MPI_SEND_INIT ||
                                                      family == PGS_MPI_RECV_INIT};
    if (!stage) {
        pgs_mpi_transfer_close(&transfer);
        return error.code ? pgs_mpi_transfer_failed(&transfer, &error) : pgs_mpi_forward(call);
    }
    *staged = true;
    struct pgs_mpi_call on_host = *call;
    pgs_mpi_redirect(&on_host, &plan, stage);
    return run(&on_host, &transfer);
}

static int dispatch(const struct pgs_mpi_call *call, bool *staged)
{
    if (call->entry->shape == PGS_KEPT)
        return pgs_mpi_refuse_devices(call);
    switch (call->entry->family) {
    case PGS_MPI_PROBE:
    case PGS_MPI_IPROBE:
    case PGS_MPI_CANCEL: /* the status tells, when the request completes */
    case PGS_MPI_WIN_TEST:
        return pgs_mpi_forward(call);
    case PGS_MPI_WAIT:
    case PGS_MPI_TEST:
    case PGS_MPI_GET_STATUS:
        return pgs_mpi_staged_complete(call, staged);
    case PGS_MPI_START:
        return pgs_mpi_staged_start(call, staged);
    case PGS_MPI_REQUEST_FREE:
        return pgs_mpi_staged_free(call);
    case PGS_MPI_RMA:
    case PGS_MPI_WINDOW:
    case PGS_MPI_FILE_IO:
    case PGS_MPI_PARTITIONED:
        return host_takes(call->entry) ? pgs_mpi_forward(call) : pgs_mpi_refuse_devices(call);
    default:
        return host_takes(call->entry) ? pgs_mpi_forward(call) : stage_call(call, staged);
    }
}

int pgs_mpi_staged(struct pgs_mpi_call *call, bool *staged)
{
    *staged = false;
    int code = dispatch(call, staged);
    /* This call may be how the program learns that a receive which it freed is complete. */
    pgs_mpi_tend_orphans();
    return code;
}
