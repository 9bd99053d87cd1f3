#include "shim/mpi/scheduled.h"

#include <stdlib.h>

#include "algos/schedules/schedules.h"
#include "core/host/neighbors.h"
#include "gpu/pipe.h"
#include "shim/mpi/alias.h"
#include "shim/mpi/await.h"
#include "shim/mpi/describe.h"
#include "shim/mpi/typed_blocks.h"
#include "shim/route/route.h"
#include "shim/teams/comms.h"

#define NUMBER_BITS 28

/* Blocking neighbourhood collectives keep their order without a number. Taking none lets a rank
 * without neighbours leave them out, as most hosts do. */
#define NEIGHBORS_TAG ((PGS_MPI_COLLECTIVE_INIT + 1) << NUMBER_BITS)

/* All ranks make the calls of one form in the same order, so they give each the same tag. The hosts
 * match the forms apart from each other, and some programs rely on that. */
static int next_tag(struct pgs_team *team, enum pgs_mpi_family form)
{
    _Static_assert(PGS_MPI_COLLECTIVE_INIT < PGS_COUNT_OF(team->messages.collectives), "forms");
    return (int)(form << NUMBER_BITS | team->messages.collectives[form]++ % (1U << NUMBER_BITS));
}

static bool describe_neighborhood(const struct pgs_mpi_call *call,
                                  const struct pgs_neighbors *neighbors, struct pgs_op *op,
                                  struct pgs_error *error)
{
    const struct pgs_degrees degrees = neighbors->degrees;
    const bool large = call->entry->large;
    const enum pgs_coll coll = pgs_mpi_likeness_of(call->entry->shape);
    op->coll = coll;
    op->in_place = false;
    op->send = op->recv = (struct pgs_buffer){0};
    if (degrees.topology == MPI_UNDEFINED || call->sendbuf == MPI_IN_PLACE)
        return false;
    if (coll == PGS_ALLTOALLW)
        return pgs_mpi_describe_typed(call, degrees.destinations, degrees.sources, neighbors->ranks,
                                      NULL, &op->send, &op->recv, error);
    const bool personalized = pgs_coll_is_personalized(coll);
    struct pgs_mpi_side send = pgs_mpi_send_side(call, coll), recv = pgs_mpi_recv_side(call, coll);
    pgs_mpi_name_neighbors(neighbors, coll, &send, &recv);
    return (degrees.destinations == 0 ||
            pgs_mpi_describe_side(send, personalized ? degrees.destinations : 1, large, &op->send,
                                  error)) &&
           (degrees.sources == 0 ||
            pgs_mpi_describe_side(recv, degrees.sources, large, &op->recv, error));
}

/* These two fill in the descriptor. They return NULL if the host must have the call, or see the
 * task's error. */
static const struct pgs_algorithm *choose_for_neighbors(const struct pgs_mpi_call *call,
                                                        struct pgs_request *request)
{
    const struct pgs_neighbors *neighbors = request->task.team->messages.neighbors;
    return describe_neighborhood(call, neighbors, &request->op, &request->task.error)
               ? &pgs_schedule_neighbors
               : NULL;
}

static const struct pgs_algorithm *choose_for_all(const struct pgs_mpi_call *call,
                                                  struct pgs_request *request)
{
    const struct pgs_team *team = request->task.team;
    struct pgs_op *op = &request->op;
    const enum pgs_mpi_verdict verdict =
        pgs_mpi_describe(call, (enum pgs_coll)call->entry->shape, call->entry->large, team->rank,
                         team->facts.size, op, &request->task.error);
    if (verdict == PGS_MPI_INVALID ||
        (pgs_coll_reduces(op->coll) &&
         !pgs_predefined_reduction(call->datatype, call->op, &op->reduction)) ||
        (verdict == PGS_MPI_ALIASED && pgs_mpi_host_refuses_alias(call, op, team->rank)))
        return NULL;
    return pgs_route_schedule(op, &team->facts);
}

/* The standard has the program keep them, but the hosts are done with them when the call returns,
 * and mpi4py frees them then. */
static bool keep_arrays(struct pgs_mpi_request *own)
{
    struct pgs_op *op = &own->request.op;
    const size_t bytes = pgs_op_array_bytes(op);
    if (bytes == 0)
        return true;
    if (!(own->arrays = malloc(bytes)))
        return pgs_fail(&own->request.task.error, PGS_ERR_NO_MEMORY, "no memory for the counts");
    pgs_op_keep_arrays(op, own->arrays);
    return true;
}

void pgs_mpi_start_scheduled(struct pgs_mpi_request *own, const struct pgs_mpi_entry *entry)
{
    struct pgs_request *request = &own->request;
    struct pgs_task *task = &request->task;
    const struct pgs_algorithm *algorithm = task->algorithm;
    pgs_request_init(request, task->team, PGS_COLLECTIVE, NULL);
    if (pgs_gpu_possible()) {
        if (!pgs_gpu_stage_whole(
                task, algorithm == &pgs_schedule_neighbors ? task->team->messages.neighbors : NULL))
            pgs_mpi_fail_among_peers(entry->name, &task->error);
        pgs_mpi_staged_a_message |= task->staged;
    }
    own->active = true;
    pgs_request_park(request);
    pgs_schedule_start(request);
}

static int give_up(struct pgs_mpi_request *own, const struct pgs_mpi_call *call)
{
    struct pgs_error error;
    error.code = PGS_OK;
    if (own->request.task.error.code)
        error = own->request.task.error;
    pgs_mpi_release(own);
    return error.code ? pgs_mpi_raise(call->entry->name, call->comm, &error) : PGS_MPI_DECLINED;
}

static int run_blocking(struct pgs_mpi_request *own, const struct pgs_mpi_call *call)
{
    pgs_mpi_start_scheduled(own, call->entry);
    pgs_mpi_wait_for(own);
    pgs_mpi_note_completion();
    if (PGS_UNLIKELY(own->request.task.error.code))
        return give_up(own, call);
    pgs_mpi_release(own);
    return MPI_SUCCESS;
}

int pgs_mpi_schedule(const struct pgs_mpi_call *call)
{
    const enum pgs_mpi_family form = call->entry->family;
    const bool among_neighbors = call->entry->shape >= PGS_NEIGHBOR_ALLGATHER;
    struct pgs_team *team = pgs_comm_carrier(call->comm);
    if (!team || (form != PGS_MPI_COLLECTIVE && !call->request))
        return PGS_MPI_DECLINED;
    if (among_neighbors && !team->messages.neighbors &&
        !(team->messages.neighbors = pgs_neighbors_of(call->comm)))
        return pgs_mpi_lack_memory(call->comm, call->entry);
    struct pgs_mpi_request *own = pgs_mpi_request_take(team);
    if (!own)
        return pgs_mpi_lack_memory(call->comm, call->entry);

    struct pgs_request *request = &own->request;
    pgs_request_init(request, team, PGS_COLLECTIVE, NULL);
    request->task.algorithm =
        (among_neighbors ? choose_for_neighbors : choose_for_all)(call, request);
    if (!request->task.algorithm || (form != PGS_MPI_COLLECTIVE && !keep_arrays(own)))
        return give_up(own, call);
    request->peer = MPI_ANY_SOURCE;
    request->tag =
        among_neighbors && form == PGS_MPI_COLLECTIVE ? NEIGHBORS_TAG : next_tag(team, form);
    if (form == PGS_MPI_COLLECTIVE)
        return run_blocking(own, call);
    if (form == PGS_MPI_COLLECTIVE_INIT)
        pgs_mpi_make_persistent(own);
    else
        pgs_mpi_start_scheduled(own, call->entry);
    *call->request = (MPI_Request)pgs_mpi_handle_of(own);
    return MPI_SUCCESS;
}
