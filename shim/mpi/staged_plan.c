/* Finds the buffers in the arguments of any collective or message. Unlike describe.h it knows
 * intercommunicators and neighbourhoods, and needs only what staging does. */
#include <limits.h>

#include "core/host/neighbors.h"
#include "shim/mpi/describe.h"
#include "shim/mpi/staged.h"
#include "shim/mpi/typed_blocks.h"

/* Who takes part, as this rank sees it. */
struct party {
    int rank, size;
    int destinations, sources; /* blocks in a buffer that has one for each */
    bool inter;
    struct pgs_neighbors *neighbors; /* from malloc, or NULL */
};

static bool meet(const struct pgs_mpi_call *call, struct party *party, struct pgs_error *error)
{
    int inter = 0;
    if (!call->comm || call->comm == MPI_COMM_NULL ||
        PMPI(Comm_test_inter)(call->comm, &inter) != MPI_SUCCESS)
        return false;
    *party = (struct party){.inter = inter};
    PMPI(Comm_rank)(call->comm, &party->rank);
    PMPI(Comm_size)(call->comm, &party->size);
    party->sources = party->size;
    if (inter)
        PMPI(Comm_remote_size)(call->comm, &party->sources);
    party->destinations = party->sources;
    if (call->entry->shape < PGS_NEIGHBOR_ALLGATHER)
        return true;
    if (!(party->neighbors = pgs_neighbors_of(call->comm)))
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory to list the neighbours");
    party->sources = party->neighbors->degrees.sources;
    party->destinations = party->neighbors->degrees.destinations;
    return true;
}

static bool plan_side(struct pgs_mpi_plan *plan, enum pgs_side index, struct pgs_mpi_side side,
                      int blocks, bool large, struct pgs_error *error)
{
    plan->plan.buffers[index] = &plan->buffers[index];
    return blocks == 0 || pgs_mpi_describe_side(side, blocks, large, &plan->buffers[index], error);
}

static bool plan_intracomm(struct pgs_mpi_plan *plan, const struct pgs_mpi_call *call,
                           enum pgs_coll coll, const struct party *party, struct pgs_error *error)
{
    struct pgs_op op;
    if (pgs_mpi_describe(call, coll, call->entry->large, party->rank, party->size, &op, error) ==
        PGS_MPI_INVALID)
        return false;
    plan->buffers[PGS_SIDE_SEND] = op.send;
    plan->buffers[PGS_SIDE_RECV] = op.recv;
    plan->plan = pgs_stage_plan_of(&op);
    for (int side = 0; side < PGS_SIDES; side++)
        if (plan->plan.buffers[side])
            plan->plan.buffers[side] = &plan->buffers[side];
    return true;
}

/* On an intercommunicator or in a neighbourhood, where nothing is in place. */
static bool plan_between(struct pgs_mpi_plan *plan, const struct pgs_mpi_call *call,
                         enum pgs_coll coll, const struct party *party, struct pgs_error *error)
{
    const bool large = call->entry->large;
    const bool is_root = call->root == MPI_ROOT;
    const bool faces_root = !is_root && call->root != MPI_PROC_NULL;
    const bool out = pgs_coll_fans_out(coll);
    const bool in = pgs_coll_fans_in(coll);
    int sent = !pgs_coll_is_personalized(coll) ? 1
               : pgs_coll_reduces(coll)        ? party->size
                                               : party->destinations;
    int received = pgs_coll_reduces(coll) || out ? 1 : party->sources;
    if ((out && !is_root) || (in && !faces_root))
        sent = 0;
    if ((out && !faces_root) || (in && !is_root))
        received = 0;

    struct pgs_mpi_side send = pgs_mpi_send_side(call, coll), recv = pgs_mpi_recv_side(call, coll);
    if (party->neighbors)
        pgs_mpi_name_neighbors(party->neighbors, coll, &send, &recv);
    if (!plan_side(plan, PGS_SIDE_SEND, send, sent, large, error))
        return false;
    if (coll == PGS_REDUCE_SCATTER)
        recv.count = (int64_t)pgs_block_count(&plan->buffers[PGS_SIDE_SEND], party->rank);
    return plan_side(plan, PGS_SIDE_RECV, recv, received, large, error);
}

static bool plan_typed(struct pgs_mpi_plan *plan, const struct pgs_mpi_call *call,
                       const struct party *party, struct pgs_error *error)
{
    struct pgs_buffer *send = &plan->buffers[PGS_SIDE_SEND], *recv = &plan->buffers[PGS_SIDE_RECV];
    plan->plan = (struct pgs_stage_plan){{send, recv}, .shared = call->sendbuf == MPI_IN_PLACE};
    return pgs_mpi_describe_typed(call, party->destinations, party->sources,
                                  party->neighbors ? party->neighbors->ranks : NULL, NULL, send,
                                  recv, error);
}

static bool plan_collective(struct pgs_mpi_plan *plan, const struct pgs_mpi_call *call,
                            struct pgs_error *error)
{
    const int shape = call->entry->shape;
    const bool neighbourly = shape >= PGS_NEIGHBOR_ALLGATHER;
    struct party party;
    if (shape == PGS_BARRIER || !meet(call, &party, error))
        return false;
    plan->neighbors = party.neighbors;
    plan->has_peers = party.size > 1 || party.inter;
    bool valid;
    if (shape == PGS_ALLTOALLW || shape == PGS_NEIGHBOR_ALLTOALLW)
        valid = plan_typed(plan, call, &party, error);
    else if (party.inter || neighbourly)
        valid = plan_between(plan, call, pgs_mpi_likeness_of(shape), &party, error);
    else
        valid = plan_intracomm(plan, call, pgs_mpi_likeness_of(shape), &party, error);

    plan->plan.neighbors = party.neighbors;
    plan->plan.outlives_call = call->request != NULL;
    return valid;
}

static bool plan_message(struct pgs_mpi_plan *plan, const struct pgs_mpi_call *call,
                         struct pgs_error *error)
{
    const enum pgs_mpi_family family = call->entry->family;
    struct pgs_mpi_side send = {call->sendbuf, call->sendcount, .datatype = call->sendtype};
    struct pgs_mpi_side recv = {call->recvbuf, call->recvcount, .datatype = call->recvtype};
    bool replaces = call->entry->shape == PGS_REPLACE;
    bool sends = replaces || (send.count != 0 && call->dest != MPI_PROC_NULL);
    bool receives = replaces || (recv.count != 0 && call->source != MPI_PROC_NULL);
    if (!plan_side(plan, PGS_SIDE_SEND, replaces ? recv : send, sends, false, error) ||
        !plan_side(plan, PGS_SIDE_RECV, recv, receives, false, error))
        return false;
    plan->plan.shared = replaces;
    /* MPICH leaves the status of an Isendrecv empty. */
    plan->plan.keeps_recv = family == PGS_MPI_ISENDRECV;
    /* A halo's face then takes as much host memory as its data, not as the array that it spans. */
    plan->plan.packed = (!sends || pgs_buffer_bytes(&plan->buffers[PGS_SIDE_SEND]) <= INT_MAX) &&
                        (!receives || pgs_buffer_bytes(&plan->buffers[PGS_SIDE_RECV]) <= INT_MAX);
    return true;
}

/* Narrows the packed buffer of an MPI_Pack or MPI_Unpack to the bytes that the call touches. */
static void narrow(struct pgs_buffer *packed, const struct pgs_buffer *data,
                   const struct pgs_mpi_call *call)
{
    const size_t from =
        (size_t)pgs_ints_at((struct pgs_ints){call->position, call->entry->large}, 0);
    const size_t bytes = pgs_buffer_bytes(data);
    if (from > packed->count || bytes > packed->count - from)
        return; /* the host may take what fits */
    packed->base += from;
    packed->count = bytes;
}

/* A reduction has one count and type for both buffers, and a packed buffer has no type. */
static bool plan_local(struct pgs_mpi_plan *plan, const struct pgs_mpi_call *call,
                       struct pgs_error *error)
{
    MPI_Datatype otherwise = call->datatype ? call->datatype : MPI_BYTE;
    int64_t count = call->count + call->packed_size;
    struct pgs_mpi_side send = {call->sendbuf,
                                call->sendtype ? call->sendcount : call->sendcount + count,
                                .datatype = call->sendtype ? call->sendtype : otherwise};
    struct pgs_mpi_side recv = {call->recvbuf,
                                call->recvtype ? call->recvcount : call->recvcount + count,
                                .datatype = call->recvtype ? call->recvtype : otherwise};
    plan->plan.keeps_recv = true;
    if (!plan_side(plan, PGS_SIDE_SEND, send, 1, false, error) ||
        !plan_side(plan, PGS_SIDE_RECV, recv, 1, false, error))
        return false;
    const enum pgs_side packed = call->sendtype ? PGS_SIDE_RECV : PGS_SIDE_SEND;
    if (call->position)
        narrow(&plan->buffers[packed], &plan->buffers[!packed], call);
    return true;
}

bool pgs_mpi_plan(struct pgs_mpi_plan *plan, const struct pgs_mpi_call *call,
                  struct pgs_error *error)
{
    *plan = (struct pgs_mpi_plan){0};
    if (call->entry->family == PGS_MPI_LOCAL)
        return plan_local(plan, call, error);
    return call->entry->family <= PGS_MPI_COLLECTIVE_INIT ? plan_collective(plan, call, error)
                                                          : plan_message(plan, call, error);
}

static void retype(const struct pgs_buffer *buffer, int64_t *count, MPI_Datatype *datatype)
{
    if (buffer->type.layout) {
        *count = (int64_t)pgs_buffer_bytes(buffer);
        *datatype = MPI_PACKED;
    }
}

void pgs_mpi_redirect(struct pgs_mpi_call *call, const struct pgs_mpi_plan *plan,
                      const struct pgs_stage *stage)
{
    bool only_sent = pgs_mpi_sends_recvbuf(call) && !pgs_stage_holds(stage, PGS_SIDE_RECV);
    if (call->sendbuf != MPI_IN_PLACE)
        call->sendbuf = pgs_stage_base(stage, PGS_SIDE_SEND, call->sendbuf);
    if (call->recvbuf != MPI_IN_PLACE)
        call->recvbuf =
            pgs_stage_base(stage, only_sent ? PGS_SIDE_SEND : PGS_SIDE_RECV, call->recvbuf);
    if (plan->plan.packed && pgs_stage_holds(stage, PGS_SIDE_SEND))
        retype(&plan->buffers[PGS_SIDE_SEND], &call->sendcount, &call->sendtype);
    if (plan->plan.packed && pgs_stage_holds(stage, PGS_SIDE_RECV))
        retype(&plan->buffers[PGS_SIDE_RECV], &call->recvcount, &call->recvtype);
}
