/* The nonblocking collectives, as requests in their team's queue. They must advance while the
 * program is in any call of the host, so they run here only where the transport sees to that, and
 * only if their steps need nothing of the host. */
#include <stdlib.h>

#include "algos/shm/shm.h"
#include "shim/mpi/describe.h"
#include "shim/mpi/messages.h"
#include "shim/mpi/typed_blocks.h"
#include "shim/route/submit.h"
#include "shim/teams/comms.h"

/* Reads only what is equal on all ranks. Setting a team up would wait for the others, and a job
 * with GPUs votes through the host. */
static bool suits(const struct pgs_mpi_call *call, const struct pgs_team *team,
                  struct pgs_reduction *reduction)
{
    return team && team->state == PGS_TEAM_READY && !pgs_gpu_in_job &&
           (!pgs_coll_reduces((enum pgs_coll)call->entry->shape) ||
            pgs_predefined_reduction(call->datatype, call->op, reduction));
}

/* The standard has the program keep them, but the hosts are done with them when the call returns,
 * and mpi4py frees them then. */
static bool keep_arrays(struct pgs_mpi_request *own)
{
    const size_t bytes = pgs_request_array_bytes(&own->request);
    if (bytes == 0)
        return true;
    if (!(own->arrays = malloc(bytes)))
        return pgs_fail(&own->request.task.error, PGS_ERR_NO_MEMORY, "no memory for the counts");
    pgs_request_keep_arrays(&own->request, own->arrays);
    return true;
}

/* False if the host must have the call, or see the error. */
static bool prepare(const struct pgs_mpi_call *call, struct pgs_mpi_request *own,
                    struct pgs_reduction reduction)
{
    struct pgs_request *request = &own->request;
    struct pgs_task *task = &request->task;
    const struct pgs_team *team = task->team;
    enum pgs_mpi_verdict verdict =
        pgs_mpi_describe(call, (enum pgs_coll)call->entry->shape, call->entry->large, team->rank,
                         team->facts.size, &request->op, &task->error);
    request->op.reduction = reduction;
    if (verdict == PGS_MPI_INVALID)
        return false;
    if (!pgs_assign_as_before(task))
        pgs_assign(request, PGS_FORM_BLOCKING);
    if (task->path != PGS_PATH_SHM || pgs_route_trusts_bytes(&request->op, &team->facts))
        return false;
    pgs_mpi_carried.detail = task->detail;
    if (verdict == PGS_MPI_UNEVEN)
        pgs_task_assign(task, &pgs_shm_refusal);
    return keep_arrays(own) && (!pgs_gpu_possible() || pgs_consider_devices(request, NULL));
}

int pgs_mpi_start_collective(const struct pgs_mpi_call *call)
{
    struct pgs_team *team = pgs_comm_carrier(call->comm);
    struct pgs_reduction reduction = {0};
    if (!suits(call, team, &reduction))
        return PGS_MPI_DECLINED;
    struct pgs_mpi_request *own = pgs_mpi_request_take(team);
    if (!own)
        return pgs_mpi_lack_memory(call->comm, call->entry);

    struct pgs_request *request = &own->request;
    pgs_request_init(request, team, PGS_COLLECTIVE, NULL);
    request->peer = MPI_ANY_SOURCE;
    request->needs_no_host = true;
    own->arrays = NULL;
    if (!prepare(call, own, reduction)) {
        const struct pgs_error error = request->task.error;
        pgs_mpi_release(own);
        return error.code ? pgs_mpi_raise(call->entry->name, call->comm, &error) : PGS_MPI_DECLINED;
    }
    own->active = true;
    if (pgs_request_submit(request))
        pgs_show_collectives();
    *call->request = (MPI_Request)pgs_mpi_handle_of(own);
    return MPI_SUCCESS;
}
